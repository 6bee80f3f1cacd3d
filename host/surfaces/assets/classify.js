// Classifying the tool of a request. No category is preselected, and choosing one signs nothing.

import { h } from "./dom.js";
import { chip } from "./labels.js";

/** @import { Presentation } from "./api.js" */

/**
 * @param {Presentation} request
 * @param {(category?: string) => unknown} show Shows the request as it would be in that category.
 */
export function classifyView({ classify_as: offered = [], classification }, show) {
  if (offered.length === 0) return false;
  const option = (/** @type {[string, string]} */ [category, effects]) => {
    const isChosen = category === classification?.category;
    return h(
      "button",
      {
        type: "button",
        name: "category",
        value: category,
        ariaPressed: String(isChosen),
        onclick: () => show(isChosen ? undefined : category),
      },
      chip(category),
      h("span", "terms", effects),
    );
  };
  const title = classification
    ? `Classifying this tool as ${classification.category}`
    : "Classify this tool";
  return h(
    "details",
    "classify",
    h("summary", "", title),
    h("p", "quiet", "Say what it does, so that grants and policy apply to its later calls."),
    ...offered.map(option),
  );
}

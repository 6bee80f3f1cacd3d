// The choice of a scope, and the waiting calls that it would release. No scope is preselected.

import { count, h, withCode } from "./dom.js";
import { originOf } from "./labels.js";

/** @import { Listed } from "./api.js" */

/** Each scope's name, and a shorter one for a phone. @type {Record<string, [string, string]>} */
const NAMES = {
  once: ["Once", "Once"],
  session: ["For this session", "Session"],
  similar: ["Similar calls", "Similar"],
  wider: ["Wider", "Wider"],
  lease: ["Lease", "Lease"],
};

/** @param {string} kind */
export const scopeName = (kind) => NAMES[kind]?.[0] ?? kind;

/**
 * @param {{kind: string, sentence: string}[]} choices
 * @param {(kind: string) => void} choose
 */
export function scopeOptions(choices, choose) {
  // A suggestion comes and goes, so it has a letter, and the other scopes keep their digits.
  const numbered = choices.map(({ kind }) => kind).filter((kind) => kind !== "similar");
  const keyOf = (/** @type {string} */ kind) =>
    kind === "similar" ? "m" : String(numbered.indexOf(kind) + 1);
  const options = choices.map(({ kind, sentence }) =>
    h(
      "label",
      "scope",
      h("input", { type: "radio", name: "scope", value: kind, onchange: () => choose(kind) }),
      h("strong", "long", scopeName(kind), kind === "similar" && h("span", "chip", "Suggested")),
      h("strong", "short", NAMES[kind]?.[1] ?? kind),
      h("kbd", { ariaHidden: "true" }, keyOf(kind)),
      h("span", "terms", sentence.charAt(0).toUpperCase() + sentence.slice(1)),
    ),
  );
  return h("div", "scopes", ...options);
}

/** A list that scrolls if it is long, so that the buttons beneath it stay in reach.
 * @param {string} title @param {HTMLElement[]} items */
export function scrollingList(title, items) {
  return [h("p", "", h("b", "", title)), h("ul", { tabIndex: 0, ariaLabel: title }, ...items)];
}

/** @param {Listed[]} released */
export function releasesView(released) {
  if (released.length === 0) return [h("p", "quiet", "It releases no other waiting call.")];
  const items = released.map((listed) =>
    h("li", "", ...withCode(listed.headline), h("span", "facts", originOf(listed))),
  );
  return scrollingList(`It also releases ${count(released.length, "waiting call")}:`, items);
}

/** Brings the passphrase back into view, after a list above it has grown. @param {Element} panel */
export function revealFocus(panel) {
  if (panel.querySelector(".signing :is(input, button):focus"))
    panel.scrollTop = panel.scrollHeight;
}

// The list of waiting requests, with a box to select each.

import { button, count, fill, h, redraw, withCode } from "./dom.js";
import { age, chip, originOf } from "./labels.js";

/** @import { Listed } from "./api.js" */

/**
 * @typedef {object} Actions
 * @property {(id: string) => void} open
 * @property {(id: string, isRange: boolean) => void} toggle
 * @property {() => void} toggleAll
 * @property {() => void} review
 */

/** These categories get no chip in the queue, so that the graver ones stand out. */
const ROUTINE = ["read", "create", "update"];

/** The headline without its subject, which the next line of the row names. @param {Listed} listed */
function action({ headline }) {
  return headline.replace(/^(?:`[^`]*`|\S+) wants to (.)/, (_, first) => first.toUpperCase());
}

/** @param {Actions} actions */
export function queueView({ open, toggle, toggleAll, review }) {
  const all = h("input", { type: "checkbox", id: "select-all", onchange: toggleAll });
  const selected = h("span", "quiet");
  const skipped = h("p", { className: "facts", id: "skipped" });
  const list = h("ul", { id: "queue" });
  all.setAttribute("aria-describedby", skipped.id);
  const hint = h("kbd", { ariaHidden: "true" }, "a");
  const toolbar = h("div", "toolbar", h("label", "", all, "Select all", hint), selected, skipped);
  const view = h("section", { id: "waiting", ariaLabel: "Waiting requests" }, toolbar, list);

  /** @param {Listed} listed */
  function item(listed) {
    const { id, capability, headline, each_time } = listed;
    const box = h("input", {
      type: "checkbox",
      id: `select-${id}`,
      ariaLabel: `Select: ${headline}`,
      onclick: (event) => toggle(id, event.shiftKey),
    });
    const categories = capability.slice(0, capability.indexOf(":")).split("+");
    const chips = categories.filter((category) => !ROUTINE.includes(category)).map(chip);
    if (each_time) chips.push(h("span", "chip", "each time"));
    return h(
      "li",
      "",
      h("label", "", box),
      h(
        "button",
        { id, onclick: () => open(id) },
        h("span", "action", ...withCode(action(listed))),
        h("span", "facts", `${listed.actor} · ${originOf(listed)}`),
        chips.length > 0 && h("span", "chips", ...chips),
      ),
    );
  }

  /**
   * @param {Listed[]} waiting
   * @param {{current: string | undefined, isSelected: (id: string) => boolean,
   *   isReviewing: boolean}} state
   */
  function draw(waiting, { current, isSelected, isReviewing }) {
    view.hidden = waiting.length === 0;
    const rows = waiting.map((listed) => [listed.id, listed.each_time, age(listed.age)]);
    const { scrollTop } = list;
    redraw(list, rows, () => waiting.map(item));
    list.scrollTop = scrollTop;
    // These are set in place, so that a row is never replaced between the press and the click.
    for (const row of list.children) {
      const [box, opener] = [row.querySelector("input"), row.querySelector("button")];
      if (!box || !opener) continue;
      box.checked = isSelected(opener.id);
      opener.ariaCurrent = String(opener.id === current);
    }

    const ordinary = waiting.filter(({ each_time }) => !each_time);
    const number = waiting.filter(({ id }) => isSelected(id)).length;
    all.checked = number > 0 && ordinary.every(({ id }) => isSelected(id));
    all.indeterminate = number > 0 && !all.checked;
    all.disabled = ordinary.length === 0 && number === 0;
    redraw(selected, [number, isReviewing, waiting.length], () => {
      if (number === 0) return [`${waiting.length} waiting`];
      return [isReviewing ? `${number} selected` : button(`Review ${number}`, "link", review)];
    });
    const rest = waiting.length - ordinary.length;
    const why = `Leaves out ${count(rest, "request")} marked “each time”, which you must pick yourself.`;
    fill(skipped, why).hidden = rest === 0;
  }

  return { view, draw };
}

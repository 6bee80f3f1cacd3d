// The parts that the screens beneath a section share: their address, their heading and long lists.

import { explain } from "./api.js";
import { button, fill, h, withCode } from "./dom.js";

/** The parts of the address after the section's name: `#runs/a/b` has `a` and `b`. */
export function addressParts() {
  const parts = location.hash.split("/").slice(1);
  try {
    return parts.filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** @param {string} href @param {string} label @param {string} [name] For screen readers. */
export function linkButton(href, label, name) {
  return h("a", { className: "button", href, id: `to-${href}`, ariaLabel: name ?? null }, label);
}

/**
 * Starts a screen, and moves the focus to its heading, since the link that led here has gone.
 * @param {HTMLElement} view
 * @param {{href: string, label: string}} back
 * @param {string} title
 * @param {...import("./dom.js").Child} children
 */
export function openScreen(view, back, title, ...children) {
  const heading = h("h1", { tabIndex: -1 }, title);
  fill(
    view,
    h("a", { className: "back", href: back.href }, `← ${back.label}`),
    heading,
    ...children,
  );
  heading.focus();
}

/**
 * A place that fills itself once `load` is done. A failure is shown there, with a way to try again.
 * @param {string} waiting
 * @param {() => Promise<import("./dom.js").Child[]>} load
 */
export function loading(waiting, load) {
  const place = h("div", "stack");
  async function attempt() {
    fill(place, h("p", "card quiet", waiting)).ariaBusy = "true";
    try {
      fill(place, ...(await load()));
    } catch (error) {
      const problem = h("p", { className: "problem", role: "alert" }, ...withCode(explain(error)));
      const again = h("div", "actions", button("Try again", "", attempt));
      fill(place, h("div", "card stack", problem, again));
    }
    place.ariaBusy = null;
  }
  attempt();
  return place;
}

/**
 * A list that shows its first items, and more at each press of a button.
 * @template Item
 * @param {string} className
 * @param {Item[]} items
 * @param {number} first
 * @param {(item: Item) => HTMLElement} row
 */
export function longList(className, items, first, row) {
  const AT_A_TIME = 500;
  const list = h("ul", className, ...items.slice(0, first).map(row));
  const more = button("", "link more", () => {
    const added = items.slice(list.children.length, list.children.length + AT_A_TIME).map(row);
    list.append(...added);
    if (added[0]) Object.assign(added[0], { tabIndex: -1 }).focus();
    label();
  });
  function label() {
    const left = items.length - list.children.length;
    const ofAll = left > AT_A_TIME ? ` of ${left.toLocaleString("en")}` : "";
    fill(more, `Show ${Math.min(left, AT_A_TIME)} more${ofAll}`).hidden = left === 0;
  }
  label();
  return h("div", "", list, more);
}

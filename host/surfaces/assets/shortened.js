// Content that is too long to show at once. It always says what is left out, and opens in full.

import { button, fill, h } from "./dom.js";

export const MAX_CHARS = 300;

/** @param {string} text */
export const excerpt = (text) => (text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS)}…` : text);

/**
 * @param {string | false} omitted What the short form leaves out, if anything.
 * @param {(whole: boolean) => Node | string} draw
 */
export function shortened(omitted, draw) {
  const body = h("div", "", draw(!omitted));
  if (!omitted) return body;
  let whole = false;
  const state = h("span", "", "Shortened");
  const toggle = button("Show in full", "link", () => {
    whole = !whole;
    fill(body, draw(whole));
    fill(state, whole ? "In full" : "Shortened");
    fill(toggle, whole ? "Shorten" : "Show in full");
  });
  return h("div", "", body, h("p", "cut", state, `: ${omitted} `, toggle));
}

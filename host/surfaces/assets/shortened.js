// Content that is too long to show at once. It always says what is left out, and opens in full.

import { button, fill, h } from "./dom.js";

export const MAX_CHARS = 300;

const graphemes = new Intl.Segmenter();

/** The start of a text, which never ends inside an emoji. @param {string} text */
export function excerpt(text, length = MAX_CHARS, ending = "…") {
  if (text.length <= length) return text;
  return text.slice(0, graphemes.segment(text).containing(length)?.index) + ending;
}

/**
 * @param {string | false} omitted What the short form leaves out, if anything.
 * @param {(whole: boolean) => Node | string} draw
 */
export function shortened(omitted, draw) {
  const body = h("div", "", draw(!omitted));
  if (!omitted) return body;
  let whole = false;
  const state = h("span", "", `Shortened: ${omitted}`);
  const toggle = button("Show in full", "link", () => {
    whole = !whole;
    fill(body, draw(whole));
    fill(state, whole ? "In full" : `Shortened: ${omitted}`);
    fill(toggle, whole ? "Shorten" : "Show in full");
    if (!whole) toggle.scrollIntoView({ block: "nearest" });
  });
  return h("div", "", body, h("p", "cut", state, " ", toggle));
}

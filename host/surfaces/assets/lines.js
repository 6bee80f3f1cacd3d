// Lines of untrusted text. The host has already put a mark in place of whatever cannot be seen.

import { count, h } from "./dom.js";
import { MAX_CHARS, excerpt, shortened } from "./shortened.js";

/** @import { Line } from "./api.js" */

const MAX_TEXT_LINES = 20;
const MAX_TEXT_CHARS = 2000;

/** @param {Line[number]} span */
const textOf = (span) => (typeof span === "string" ? span : span.text);

/** @param {Line} line */
export const lengthOf = (line) => line.reduce((sum, span) => sum + textOf(span).length, 0);

/** @param {Line} line @param {number} room How many characters of it to show. */
export function lineView(line, room = Infinity) {
  const view = h("span", "raw");
  for (const span of line) {
    const text = textOf(span);
    if (text.length > room) {
      view.append(typeof span === "string" ? excerpt(text, room, "") : "", h("span", "mark", "…"));
      break;
    }
    room -= text.length;
    view.append(typeof span === "string" ? span : h("span", `mark mark-${span.mark}`, text));
  }
  return view;
}

/**
 * Text such as a mail's body.
 * @param {Line[]} lines
 * @param {string} size What to say of the whole, if only its start is shown.
 */
export function textView(lines, size) {
  const length = lines.reduce((sum, line) => sum + lengthOf(line), 0);
  const isLong = lines.length > MAX_TEXT_LINES || length > MAX_TEXT_CHARS;
  return shortened(isLong && size, (whole) => {
    const view = h("div", lines.length > 1 ? "text several" : "text");
    let room = whole ? Infinity : MAX_TEXT_CHARS;
    for (const line of whole ? lines : lines.slice(0, MAX_TEXT_LINES)) {
      view.append(h("div", "", lineView(line, room)));
      room -= lengthOf(line);
      if (room < 0) break;
    }
    return view;
  });
}

/** What cutting each of these lines to `MAX_CHARS` leaves out, in words. @param {Line[]} lines */
export function cutEnds(lines) {
  const long = lines.filter((line) => lengthOf(line) > MAX_CHARS).length;
  return long > 0 && `the rest of ${count(long, "long line")}`;
}

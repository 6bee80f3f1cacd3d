// Diffs and commands, line by line.

import { count, h } from "./dom.js";
import { pathView } from "./labels.js";
import { MAX_CHARS, excerpt, shortened } from "./shortened.js";

/** @import { Diff } from "./api.js" */

const MAX_DIFF_LINES = 40;

/** @type {Record<string, string>} */
const SIGNS = { added: "+", removed: "−" };

/** @param {Diff} diff */
export function diffView({ path, lines }) {
  const tally = (/** @type {string} */ kind) => lines.filter(([its]) => its === kind).length;
  const isLong = lines.length > MAX_DIFF_LINES || lines.some(([, text]) => text.length > MAX_CHARS);
  const body = shortened(isLong && `the diff has ${count(lines.length, "line")}`, (whole) => {
    const rows = h("div", "lines");
    // Append one at a time, because spreading a long diff would exceed the argument limit.
    for (const [kind, text] of whole ? lines : lines.slice(0, MAX_DIFF_LINES)) {
      const sign = h("span", "sign", SIGNS[kind] ?? "");
      rows.append(h("div", kind, sign, h("span", "raw", whole ? text : excerpt(text))));
    }
    return rows;
  });
  const sizes = Object.entries(SIGNS).map(([kind, sign]) => h("span", kind, sign + tally(kind)));
  return h("figure", "diff", h("figcaption", "", pathView(path), ...sizes), body);
}

/** A command or a patch, with its lines numbered. @param {string[]} lines */
export function codeView(lines) {
  const isLong = lines.length > MAX_DIFF_LINES || lines.some((text) => text.length > MAX_CHARS);
  const body = shortened(isLong && `it has ${count(lines.length, "line")}`, (whole) => {
    const rows = h("div", "lines");
    for (const [index, text] of (whole ? lines : lines.slice(0, MAX_DIFF_LINES)).entries()) {
      const sign = h("span", "sign", lines.length === 1 ? "$" : String(index + 1));
      rows.append(h("div", "", sign, h("span", "raw", whole ? text : excerpt(text))));
    }
    return rows;
  });
  return h("figure", "diff", body);
}

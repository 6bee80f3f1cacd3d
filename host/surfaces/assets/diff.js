// Diffs and commands, with their lines numbered.

import { count, h } from "./dom.js";
import { pathView } from "./labels.js";
import { cutEnds, lineView } from "./lines.js";
import { MAX_CHARS, shortened } from "./shortened.js";

/** @import { Diff, DiffLine, Line } from "./api.js" */

const MAX_LINES = 40;

/** @type {Record<string, string>} */
const SIGNS = { added: "+", removed: "−" };

/** @param {number | string | null} number @param {string} side */
const gutter = (number, side) => h("span", `number ${side}`, String(number ?? ""));

/** @param {DiffLine} line @param {number} room */
function diffRow({ kind, old, new: now, text }, room) {
  const sign = h("span", "sign", SIGNS[kind] ?? "");
  return h("div", kind, gutter(old, "old"), gutter(now, "new"), sign, lineView(text, room));
}

/** @param {number} length */
const foldRow = (length) => h("div", "fold", `⋯ ${count(length, "unchanged line")}`);

/** The first changes and their surroundings. Each folded run is its length. @param {DiffLine[]} lines */
function firstChanges(lines) {
  /** @type {(DiffLine | number)[]} */
  const rows = [];
  let taken = 0;
  for (const line of lines) {
    const last = rows.at(-1);
    if (line.folded && typeof last === "number") rows[rows.length - 1] = last + 1;
    else if (rows.length >= MAX_LINES) break;
    else rows.push(line.folded ? 1 : line);
    taken += 1;
  }
  return { rows, rest: lines.slice(taken) };
}

/** @param {DiffLine[]} lines */
function diffLines(lines) {
  const { rows, rest } = firstChanges(lines);
  const shown = rows.filter((row) => typeof row !== "number");
  const changed = rest.filter(({ kind }) => kind in SIGNS).length;
  const others = lines.length - shown.length - changed;
  const omitted = [
    changed > 0 && count(changed, "more changed line"),
    others > 0 && count(others, "unchanged line"),
    cutEnds(shown.map(({ text }) => text)),
  ].filter(Boolean);
  const widest = lines.reduce((most, line) => Math.max(most, line.old ?? 0, line.new ?? 0), 0);
  const body = shortened(omitted.length > 0 && omitted.join(", "), (whole) => {
    const view = h("div", "lines");
    view.style.setProperty("--digits", String(String(widest).length));
    // Append one at a time, because spreading a long diff would exceed the argument limit.
    for (const row of whole ? lines : rows) {
      const room = whole ? Infinity : MAX_CHARS;
      view.append(typeof row === "number" ? foldRow(row) : diffRow(row, room));
    }
    return view;
  });
  body.classList.toggle("all-changes", omitted.length === 1 && others > 0);
  return body;
}

/** Colours the counts in "+3 −1". @param {string} summary */
function summaryView(summary) {
  const parts = summary.split(/([+−][\d,]*\d)/).map((part, index) => {
    return index % 2 ? h("b", part.startsWith("+") ? "added" : "removed", part) : part;
  });
  return h("span", "sizes", ...parts);
}

/** @param {Diff} diff */
export function diffView({ path, summary, notes, lines }) {
  return h(
    "figure",
    "diff",
    h("figcaption", "", pathView(path), summaryView(summary)),
    notes.length > 0 && h("ul", "notes", ...notes.map((text) => h("li", "", text))),
    lines.length > 0 && diffLines(lines),
  );
}

/** A command or a patch. @param {Line[]} lines */
export function codeView(lines) {
  const first = lines.slice(0, MAX_LINES);
  const more = lines.length - first.length;
  const omitted = [more > 0 && count(more, "more line"), cutEnds(first)].filter(Boolean);
  const body = shortened(omitted.length > 0 && omitted.join(", "), (whole) => {
    const view = h("div", "lines code");
    view.style.setProperty("--digits", String(String(lines.length).length));
    for (const [index, line] of (whole ? lines : first).entries()) {
      const number = gutter(lines.length === 1 ? "$" : index + 1, "new");
      view.append(h("div", "", number, lineView(line, whole ? Infinity : MAX_CHARS)));
    }
    return view;
  });
  return h("figure", "diff", body);
}

// Renders one request. Anything that is shortened is marked, and can be expanded.

import { button, count, fill, h } from "./dom.js";

/** @import { Diff, Effect, Presentation, Value } from "./api.js" */

const MAX_CHARS = 300;
const MAX_DIFF_LINES = 40;
const MAX_EFFECTS = 6;

/** @param {string} digest */
const short = (digest) => digest.slice(0, "sha256:".length + 12);

/** @param {string} text */
const excerpt = (text) => (text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS)}…` : text);

/** Lets a path wrap after its slashes. @param {string} text */
function pathView(text) {
  const parts = text.length > MAX_CHARS ? [text] : text.split(/(?<=\/)/);
  return h("span", "raw", ...parts.flatMap((part) => [part, h("wbr", "")]));
}

/** Only the outermost backticks are the host's: the tool's name may hold more. @param {string} text */
function headline(text) {
  const [, before, tool, after] = /^([^`]*)`(.*)`([^`]*)$/.exec(text) ?? ["", text];
  return h("h1", "", before, tool !== undefined && h("code", "", tool), after);
}

/** @param {string} category */
export const chip = (category) => h("span", `chip ${category}`, category);

/**
 * @param {string | false} omitted What the short form leaves out, if anything.
 * @param {(whole: boolean) => Node | string} draw
 */
function shortened(omitted, draw) {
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

/** @param {string} text */
function prose(text) {
  const omitted = text.length > MAX_CHARS && count(text.length, "character");
  return shortened(omitted, (whole) => (whole ? text : excerpt(text)));
}

/** @param {Value} value */
function valueRow({ name, text, bytes, digest }) {
  const omitted = text.length > MAX_CHARS && `${count(bytes, "byte")}, ${short(digest)}`;
  const value = shortened(omitted, (whole) => h("div", "raw", whole ? text : excerpt(text)));
  return h("div", "", h("dt", "", prose(name)), h("dd", "", value));
}

/** @param {Effect} effect */
function effectRow({ category, target, each_time, label }) {
  const named =
    typeof label === "string" && h("span", "named", h("q", "", label), " (the provider's word)");
  const mark = each_time && h("span", "quiet", "Signed each time");
  return h("li", "", chip(category), h("span", "", pathView(target), named, mark));
}

/** @param {Effect[]} effects The gravest first. */
export function effectList(effects, limit = MAX_EFFECTS) {
  const rest = effects.slice(limit);
  const kinds = [...new Set(rest.map((effect) => effect.category))].join(", ");
  return shortened(rest.length > 0 && `${count(rest.length, "more effect")} (${kinds})`, (whole) =>
    h("ul", "effects", ...(whole ? effects : effects.slice(0, limit)).map(effectRow)),
  );
}

/** @type {Record<string, string>} */
const SIGNS = { added: "+", removed: "−" };

/** @param {Diff} diff */
function diffView({ path, lines }) {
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
function codeView(lines) {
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

/** @param {string} label @param {Node} content */
const row = (label, content) => h("div", "", h("dt", "", label), h("dd", "", content));

/** @param {Presentation} request */
export function detailView(request) {
  const { approval_id, placement, session, revision, request_hash, plan, reasons } = request;
  const facts = [approval_id, `on ${placement}`, `session ${session}`, short(request_hash)];
  if (revision > 1) facts.push(`revision ${revision}`);
  return h(
    "article",
    "card detail",
    headline(request.headline),
    request.summary !== "" && h("div", "summary", prose(request.summary)),
    request.code.length > 0 && codeView(request.code),
    effectList(request.effects),
    // A plugin names its own fields, so they are kept apart from the host's words.
    request.fields.length > 0 && h("dl", "boxed", ...request.fields.map(valueRow)),
    h(
      "dl",
      "",
      plan !== null && row("Plan", prose(plan)),
      row("Why it asks", prose(reasons.join(" "))),
    ),
    ...request.diffs.map(diffView),
    h(
      "details",
      { open: request.diffs.length === 0 || request.classify_as !== undefined },
      h("summary", "", `Raw arguments (${request.arguments.length})`),
      request.arguments.length > 0 && h("dl", "boxed", ...request.arguments.map(valueRow)),
    ),
    h("p", "facts", facts.join(" · ")),
  );
}

// Renders one request. Anything that is shortened is marked, and can be expanded.

import { codeView, diffView } from "./diff.js";
import { count, h } from "./dom.js";
import { chip, pathView } from "./labels.js";
import { MAX_CHARS, excerpt, shortened } from "./shortened.js";

/** @import { Effect, Presentation, Value } from "./api.js" */

const MAX_EFFECTS = 6;

/** @param {string} digest */
const short = (digest) => digest.slice(0, "sha256:".length + 12);

/** Only the outermost backticks are the host's: the tool's name may hold more. @param {string} text */
function headline(text) {
  const [, before, tool, after] = /^([^`]*)`(.*)`([^`]*)$/.exec(text) ?? ["", text];
  return h("h1", "", before, tool !== undefined && h("code", "", tool), after);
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

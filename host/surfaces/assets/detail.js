// Renders one request. Anything that is shortened is marked, and can be expanded.

import { codeView, diffView } from "./diff.js";
import { count, h, withCode } from "./dom.js";
import { chip, pathView } from "./labels.js";
import { textView } from "./lines.js";
import { MAX_CHARS, excerpt, shortened } from "./shortened.js";

/** @import { Effect, Presentation, Step, Value } from "./api.js" */

const MAX_EFFECTS = 6;

/** @param {string} digest */
const short = (digest) => digest.slice(0, "sha256:".length + 12);

/** @param {string} text */
function prose(text) {
  const omitted = text.length > MAX_CHARS && count(text.length, "character");
  return shortened(omitted, (whole) => (whole ? text : excerpt(text)));
}

/** @param {Value} value */
const sizeOf = ({ bytes, digest }) => `${count(bytes, "byte")}, ${short(digest)}`;

/** @param {Node | string} label @param {Node} content */
const row = (label, content) => h("div", "", h("dt", "", label), h("dd", "", content));

/** A value as a person would read it. @param {Value} value */
const valueRow = (value) => row(prose(value.name), textView(value.lines, sizeOf(value)));

/** An argument as the JSON that is sent, which tells the number 1 from the text "1". @param {Value} value */
function jsonRow(value) {
  const { name, text } = value;
  const draw = (/** @type {boolean} */ whole) => h("div", "raw", whole ? text : excerpt(text));
  return row(prose(name), shortened(text.length > MAX_CHARS && sizeOf(value), draw));
}

/** One request of a plan. One that is left out is shown by its name alone. @param {Step} step */
function stepRow({ number, name, state, note, request }) {
  const heading = h("div", "", note !== null && h("strong", "", `${note}: `), h("q", "", name));
  return row(`Step ${number}`, h("div", "", heading, state !== "done" && prose(request)));
}

/** @param {Effect} effect */
function effectRow({ category, target, each_time, outside, label, facts = [] }) {
  const named =
    typeof label === "string" && h("span", "named", h("q", "", label), " (the provider's word)");
  const tags = facts.map((fact) => h("bdi", "fact", pathView(fact)));
  const mark = each_time && h("span", "quiet", "Signed each time");
  return h(
    "li",
    outside ? "outside" : "",
    chip(category),
    h("span", "", pathView(target), ...tags, named, mark),
  );
}

/** @param {Effect[]} effects The gravest first. */
export function effectList(effects, limit = MAX_EFFECTS) {
  const rest = effects.slice(limit);
  const kinds = [...new Set(rest.map((effect) => effect.category))].join(", ");
  return shortened(rest.length > 0 && `${count(rest.length, "more effect")} (${kinds})`, (whole) =>
    h("ul", "effects", ...(whole ? effects : effects.slice(0, limit)).map(effectRow)),
  );
}

/**
 * @param {Presentation} request
 * @param {"h1" | "h2"} heading
 * @param {Node} [action] Goes beside the headline.
 */
export function detailView(request, heading = "h1", action) {
  const { approval_id, placement, session, revision, request_hash, plan, reasons, project } =
    request;
  const facts = [approval_id, `on ${placement}`, `session ${session}`, short(request_hash)];
  if (revision > 1) facts.push(`revision ${revision}`);
  const unseen = request.arguments.filter(({ redundant }) => !redundant);
  return h(
    "article",
    "card detail",
    h("div", "headline", h(heading, "", ...withCode(request.headline)), action),
    request.summary !== "" && h("div", "summary", prose(request.summary)),
    request.code.length > 0 && codeView(request.code),
    effectList(request.effects),
    // A plugin names its own fields, so they are kept apart from the host's words.
    request.fields.length > 0 && h("dl", "boxed", ...request.fields.map(valueRow)),
    h(
      "dl",
      "",
      project !== null && row("Project", pathView(project)),
      plan !== null && row("Plan", prose(plan)),
      ...(request.steps ?? []).map(stepRow),
      row("Why it asks", prose(reasons.join(" "))),
    ),
    ...request.diffs.map(diffView),
    unseen.length > 0 &&
      h(
        "div",
        "arguments",
        h("p", "quiet", unseen.length < request.arguments.length ? "Other arguments" : "Arguments"),
        h("dl", "boxed", ...unseen.map(valueRow)),
      ),
    h(
      "details",
      "",
      h("summary", "", `Raw arguments (${request.arguments.length})`),
      request.arguments.length > 0 && h("dl", "boxed", ...request.arguments.map(jsonRow)),
    ),
    h("p", "facts", facts.join(" · ")),
  );
}

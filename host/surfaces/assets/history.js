// The History section: searching the audit log, and paging through what was found.

import { endpoint, explain, isRefusal } from "./api.js";
import { showActivity } from "./chart.js";
import { button, fill, h, note, redraw, withCode } from "./dom.js";
import { entryView } from "./history-entry.js";
import { searchForm } from "./history-form.js";

/**
 * @import { Entry } from "./history-entry.js"
 * @import { Query } from "./history-form.js"
 * @typedef {{entries: Entry[], older: number | null, project: string | null}} Results
 */

/** @type {import("./api.js").Endpoint<{query: Query, cursor: number | null}, Results>} */
const search = endpoint("history-search");

const form = searchForm(() => turnTo([]));
const activity = h("div", "");
const status = h("p", { id: "history-status", className: "quiet", role: "status", tabIndex: -1 });
const problem = h("p", { id: "history-problem", className: "problem", role: "alert" });
const results = h("div", { id: "history-results" });
const view = h("section", "sheet", h("h1", "", "History"), form.element, activity);
view.append(problem, status, results);

/** The search that was last submitted. What is still being typed is not searched for. */
let query = form.query();
/** Where each page starts, from the second to the one in view. @type {number[]} */
let cursors = [];
/** The newest entry of the log when the page in view was found. @type {number | undefined} */
let foundAt;
/** Counts the searches, so that a slow answer never replaces a later one. */
let searches = 0;
/** @type {Set<number>} */
const opened = new Set();

/** @param {number} time */
const dayOf = (time) => new Date(time).toLocaleDateString([], { dateStyle: "full" });

/** The entries, under a heading for each day. @param {Entry[]} entries */
function days(entries) {
  /** @type {HTMLElement[]} */
  const parts = [];
  entries.forEach((entry, index) => {
    const before = entries[index - 1];
    if (!before || dayOf(before.time) !== dayOf(entry.time)) {
      parts.push(h("h2", "", dayOf(entry.time)), h("ol", "card history"));
    }
    parts.at(-1)?.append(entryView(entry, opened, (text) => form.searchFor({ text })));
  });
  return parts;
}

/** @param {number | null} older */
function pager(older) {
  /** @param {string} label @param {number[] | false} to */
  const step = (label, to) =>
    Object.assign(
      button(label, "", async () => {
        await turnTo(to || cursors);
        status.focus();
      }),
      { id: `history-${label.toLowerCase()}`, disabled: !to },
    );
  const newer = step("Newer", cursors.length > 0 && cursors.slice(0, -1));
  return h("div", "actions pager", newer, step("Older", older !== null && [...cursors, older]));
}

/** @param {Results} found */
function show(found) {
  const { entries, older, project } = found;
  const isPaged = older !== null || cursors.length > 0;
  const isSearch = Object.values(query).some((value) => value.trim() !== "");
  const shown = entries.length === 1 ? "1 entry" : `${entries.length} entries`;
  const where = project ? ` Paths are relative to ${project}.` : "";
  const page = isPaged ? `Page ${cursors.length + 1}: ${shown}` : shown;
  const text = entries.length > 0 ? `${page}, newest first.${where}` : "No entry matches.";
  activity.hidden = isSearch;
  fill(problem);
  redraw(status, text, () => [text]);
  redraw(results, [found, cursors], () => [
    ...days(entries),
    entries.length === 0 &&
      note("The history holds names, paths and ids. It never holds a call's arguments."),
    isPaged && pager(older),
  ]);
}

/** @param {unknown} error */
function showProblem(error) {
  fill(problem, ...withCode(explain(error)));
  redraw(status, null, () => []);
  redraw(results, null, () => []);
}

/** @param {number | undefined} newest */
async function load(newest) {
  const thisSearch = ++searches;
  try {
    const found = await search({ query, cursor: cursors.at(-1) ?? null });
    if (thisSearch === searches) show(found);
  } catch (error) {
    if (!isRefusal(error, "message-invalid")) throw error;
    if (thisSearch === searches) showProblem(error);
  }
  if (thisSearch === searches) foundAt = newest;
}

/** Shows a page. If that fails, the next poll tries again and says why. @param {number[]} to */
async function turnTo(to) {
  const newest = foundAt;
  if (to.length === 0) query = form.query();
  [cursors, foundAt] = [to, undefined];
  results.ariaBusy = "true";
  await load(newest).catch(() => {});
  results.ariaBusy = null;
}

/** @type {import("./main.js").Section} */
export const history = {
  id: "history",
  title: "History",
  view,
  async refresh() {
    const newest = await showActivity(activity);
    // Only the first page changes as the log grows.
    const isCurrent = foundAt === newest || (foundAt !== undefined && cursors.length > 0);
    if (!isCurrent && !results.ariaBusy) await load(newest);
  },
  clear() {
    form.empty();
    opened.clear();
    [query, cursors, foundAt, searches] = [form.query(), [], undefined, searches + 1];
    fill(problem);
    for (const part of [activity, status, results]) redraw(part, null, () => []);
  },
};

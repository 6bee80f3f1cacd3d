// Grants, history and settings.

import { ask, explain } from "./api.js";
import { button, byId, count, h, redraw, notify, withCode } from "./dom.js";

/** @import { Grant, HistoryEntry, History, Hour, Queue } from "./api.js" */

/** @param {string} text */
const note = (text) => h("p", "quiet", ...withCode(text));

/** @param {Grant} grant */
function grantRow({ id, kind, actor, by_token, session, servers, allows, ends, uses, budget }) {
  const revoke = button("Revoke", "danger", () =>
    ask("revoke", { id }).then(
      () => notify(`Revoked ${id}.`, true),
      (error) => notify(explain(error)),
    ),
  );
  const facts = [
    kind === "run" ? "revoking it ends the run" : `on ${servers.join(", ")}`,
    actor ? `for ${actor}${by_token ? " (token)" : ""}` : "for any local agent",
    session ? `session ${session}` : "every session",
    budget === null ? count(uses, "use") : `${uses} of ${count(budget, "use")}`,
    ends.startsWith("in ") ? `ends ${ends}` : ends,
    id,
  ];
  return h(
    "li",
    "",
    h("span", "chip", kind),
    h("div", "", ...allows.map((line) => h("p", "", line)), h("p", "facts", facts.join(" · "))),
    Object.assign(revoke, { id, ariaLabel: `Revoke ${id}` }),
  );
}

/** @param {Grant[]} grants */
export function showGrants(grants) {
  redraw(byId("grants"), grants, () => [
    h("h1", "", "Grants"),
    note(grants.length > 0 ? "What agents may do without asking." : "No grant is in force."),
    grants.length > 0 && h("ul", "card rows grants", ...grants.map(grantRow)),
  ]);
}

const OUTCOMES = /** @type {const} */ (["allowed", "asked", "refused"]);

/** @param {number} time @param {"short" | "medium"} timeStyle */
const clock = (time, timeStyle) => new Date(time).toLocaleTimeString([], { timeStyle });

/** @param {Hour[]} hours */
function chart(hours) {
  const most = Math.max(...hours.map((hour) => hour.allowed + hour.asked + hour.refused));
  /** @param {Hour} hour */
  const words = (hour) =>
    `${clock(hour.start, "short")}: ${OUTCOMES.map((kind) => `${hour[kind]} ${kind}`).join(", ")}`;
  /** @param {Hour} hour */
  const bar = (hour) => {
    const parts = OUTCOMES.filter((kind) => hour[kind] > 0).map((kind) => {
      const part = h("span", kind);
      part.style.height = `${(100 * hour[kind]) / most}%`;
      return part;
    });
    return h("div", { title: words(hour) }, ...parts);
  };
  const totals = OUTCOMES.map((kind) => {
    const total = hours.reduce((sum, hour) => sum + hour[kind], 0);
    return h("span", `key ${kind}`, h("b", "", total.toLocaleString("en")), ` ${kind}`);
  });
  const busy = hours.filter((hour) => OUTCOMES.some((kind) => hour[kind] > 0));
  const ariaLabel = busy.map(words).join("; ") || "No calls";
  const ticks = hours.filter((_, index) => index % 6 === 0);
  return h(
    "figure",
    "card chart",
    h("figcaption", "", h("strong", "", "Calls in the last 24 hours"), ...totals),
    h("p", "facts", most > 0 ? `Busiest hour: ${count(most, "call")}` : "No calls"),
    h("div", { className: "bars", role: "img", ariaLabel }, ...hours.map(bar)),
    h("div", "ticks", ...ticks.map((hour) => h("span", "", clock(hour.start, "short")))),
  );
}

/** @param {HistoryEntry} entry */
function historyRow({ time, kind, outcome, reason, actor, summary }) {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  const day = isToday ? "" : `${new Date(time).toLocaleDateString([], { dateStyle: "medium" })} `;
  const what = [actor, outcome && kind, reason].filter(Boolean).join(" · ");
  return h(
    "li",
    "",
    h("span", "facts", day + clock(time, "medium")),
    h("span", `chip ${outcome ?? ""}`, outcome ?? kind),
    h("div", "", h("p", "raw", summary), what !== "" && h("p", "facts", what)),
  );
}

/** @param {History} history */
export function showHistory({ hours, entries }) {
  redraw(byId("idle-chart"), hours, () => [chart(hours)]);
  redraw(byId("history"), [hours, entries], () => [
    h("h1", "", "History"),
    note("The newest entries of the audit log. `countersign audit list` has them all."),
    chart(hours),
    h("ol", "card rows history", ...entries.map(historyRow)),
  ]);
}

/** @type {Record<string, string>} */
const MEANINGS = {
  mode: "In manual, grants apply. In auto, reads may share a lease and no grant covers a write.",
  "session-ttl": "How long a session may be idle.",
  "lease-ttl": "How long a read lease lasts.",
  "lease-budget": "How many reads a lease covers.",
  "grant-ttl": "How long a wider grant lasts.",
  "approval-ttl": "How long an approval may go unused.",
  "pending-ttl": "How long a request waits for you.",
  "presentation-ttl": "How long after being shown a request may be signed.",
  hold: "How long a call is held before the agent is told that it is pending.",
  "turn-ttl": "How long a turn lasts, in which an agent may use its read set.",
};

/** @param {Queue["settings"]} settings */
export function showSettings(settings) {
  /** @param {[string, string]} setting */
  const row = ([key, value]) =>
    h("li", "", h("span", "raw", key), h("b", "", value), h("span", "quiet", MEANINGS[key]));
  redraw(byId("settings"), settings, () => [
    h("h1", "", "Settings"),
    note("Only the terminal changes these: `countersign config set KEY VALUE`"),
    h("ul", "card rows settings", ...settings.map(row)),
  ]);
}

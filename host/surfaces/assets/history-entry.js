// One entry of the history: a line that says what happened, which opens to show the rest.

import { clock } from "./chart.js";
import { button, h, withCode } from "./dom.js";
import { pathView } from "./labels.js";

/**
 * @typedef {{how: string, key: string, time: number, entry: number}} Signer
 * @typedef {{name: string, id: string | null, signed_by: Signer | null}} Cover
 * @typedef {{seq: number, time: number, kind: string, label: string, sentence: string,
 *   reason: string | null, actor: string | null, server: string | null, tool: string | null,
 *   session: string | null, subject: string | null, effects: string[], more_effects: number,
 *   signed_by: Signer | null, covered_by: Cover[]}} Entry
 * @typedef {(text: string) => void} SearchFor
 */

/** @param {number} time */
const dateAndTime = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/** Who signed for a call, or why it was refused. @param {Entry} entry */
function authority({ covered_by, signed_by, reason }) {
  // Most calls are reads that a rule lets through, and saying so on each would bury the others.
  const covers = covered_by
    .filter(({ id }) => id !== null)
    .map(
      ({ name, id, signed_by }) => `${name} ${id}${signed_by ? `, signed ${signed_by.how}` : ""}`,
    );
  if (covers.length > 0) return `Covered by ${covers.join("; ")}`;
  return signed_by ? `Signed ${signed_by.how}` : reason && `Reason: ${reason}`;
}

/** @param {Entry} entry @param {SearchFor} searchFor */
function facts(entry, searchFor) {
  /** @param {string} id @param {string} role What makes the button's own id unique. */
  const link = (id, role) =>
    Object.assign(
      button(id, "link raw", () => searchFor(id)),
      { id: `entry-${entry.seq}-${role}`, title: "Show every entry about this" },
    );
  /** @param {Signer} signer */
  const signature = ({ how, key, time, entry }) => [
    h("p", "", `Signed ${how}`),
    h("p", "facts", `${dateAndTime(time)} · entry ${entry} · ${key}`),
  ];
  /** @param {string} name @param {...import("./dom.js").Child} value */
  const fact = (name, ...value) => h("div", "", h("dt", "", name), h("dd", "", ...value));
  const { server, tool, effects, more_effects, covered_by, signed_by, session, subject } = entry;
  return h(
    "dl",
    "boxed",
    tool && fact("Tool", h("span", "raw", tool), server && ` on ${server}`),
    effects.length > 0 &&
      fact(
        "Effects",
        ...effects.map((effect) => h("p", "", pathView(effect))),
        more_effects > 0 && h("p", "facts", `and ${more_effects} more`),
      ),
    ...covered_by.map(({ name, id, signed_by }, index) =>
      fact(
        "Covered by",
        h("p", "", `${name} `, id && link(id, `cover-${index}`)),
        ...(signed_by ? signature(signed_by) : []),
      ),
    ),
    covered_by.length === 0 && signed_by && fact("Signature", ...signature(signed_by)),
    subject &&
      !covered_by.some(({ id }) => id === subject) &&
      fact("About", link(subject, "about")),
    session && fact("Session", link(session, "session")),
    fact("Entry", `${entry.seq} · ${entry.kind} · ${dateAndTime(entry.time)}`),
  );
}

/**
 * @param {Entry} entry
 * @param {Set<number>} opened The entries that the person has opened, which stay so when redrawn.
 * @param {SearchFor} searchFor
 */
export function entryView(entry, opened, searchFor) {
  const { seq, time, label, sentence } = entry;
  const under = authority(entry);
  const summary = h(
    "summary",
    { id: `entry-${seq}` },
    h("span", "facts when", clock(time, "medium")),
    h("span", `chip ${label}`, label),
    h("span", "what", h("span", "", ...withCode(sentence)), under && h("span", "facts", under)),
  );
  const details = h("details", { open: opened.has(seq) }, summary, facts(entry, searchFor));
  details.addEventListener("toggle", () => (details.open ? opened.add(seq) : opened.delete(seq)));
  return h("li", "", details);
}

// The Settings section.

import { h, note, redraw } from "./dom.js";

const view = h("section", "sheet");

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

/** @param {[string, string]} setting */
const row = ([key, value]) =>
  h("li", "", h("span", "raw", key), h("b", "", value), h("span", "quiet", MEANINGS[key]));

/** @type {import("./main.js").Section} */
export const settings = {
  id: "settings",
  title: "Settings",
  view,
  async refresh(queue) {
    redraw(view, queue.settings, () => [
      h("h1", "", "Settings"),
      note("Only the terminal changes these: `countersign config set KEY VALUE`"),
      h("ul", "card rows settings", ...queue.settings.map(row)),
    ]);
  },
  clear: () => redraw(view, null, () => []),
};

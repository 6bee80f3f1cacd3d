// The Grants section.

import { ask } from "./api.js";
import { confirmButton } from "./confirm.js";
import { count, h, note, notify, redraw } from "./dom.js";

/** @import { Grant } from "./api.js" */

const view = h("section", "sheet");

/** @param {string} id */
function revokeButton(id) {
  return confirmButton({ id: `revoke-${id}`, label: "Revoke", name: id }, async () => {
    await ask("revoke", { id });
    notify(`Revoked ${id}.`, true);
  });
}

/** @param {Grant} grant */
function grantRow({ id, kind, actor, by_token, session, servers, allows, ends, uses, budget }) {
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
    revokeButton(id),
  );
}

/** @type {import("./main.js").Section} */
export const grants = {
  id: "grants",
  title: "Grants",
  view,
  async refresh() {
    const all = await ask("grants");
    redraw(view, all, () => [
      h("h1", "", "Grants"),
      note(all.length > 0 ? "What agents may do without asking." : "No grant is in force."),
      all.length > 0 && h("ul", "card rows labelled", ...all.map(grantRow)),
    ]);
  },
  clear: () => redraw(view, null, () => []),
};

// The Grants section: the grants in force, and the approvals that are signed but not yet used.

import { ask } from "./api.js";
import { confirmButton } from "./confirm.js";
import { count, h, note, notify, redraw, withCode } from "./dom.js";

/** @import { Grant, UnusedApproval } from "./api.js" */

const view = h("section", "sheet");

/** @param {string} id */
function revokeButton(id) {
  return confirmButton({ id: `revoke-${id}`, label: "Revoke", name: id }, async () => {
    await ask("revoke", { id });
    notify(`Revoked ${id}.`, true);
    // The next poll reports a failure of this, which is no failure to revoke.
    await refresh().catch(() => {});
  });
}

/** @param {Grant} grant */
function grantRow({ id, kind, actor, by_token, session, servers, allows, ends, uses, budget }) {
  const facts = [
    kind === "run" ? "revoking it ends the run" : `on ${servers.join(", ")}`,
    actor ? `for ${actor}${by_token ? " (token)" : ""}` : "for any local agent",
    session ? `session ${session}` : "every session",
    budget === null
      ? count(uses, "use")
      : `${uses} of ${count(budget, "use")}, ${budget - uses} left`,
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

/** @param {UnusedApproval} approval */
function approvalRow({ id, headline, session, scope, grant, ends }) {
  const facts = [`session ${session}`, `ends ${ends}`, id, grant && `revoking it leaves ${grant}`];
  return h(
    "li",
    "",
    h("span", "chip approved", scope),
    h(
      "div",
      "",
      h("p", "", ...withCode(headline)),
      h("p", "facts", facts.filter(Boolean).join(" · ")),
    ),
    revokeButton(id),
  );
}

async function refresh() {
  const [inForce, unused] = await Promise.all([ask("grants"), ask("unused-approvals")]);
  redraw(view, [inForce, unused], () => [
    h("h1", "", "Grants"),
    note(inForce.length > 0 ? "What agents may do without asking." : "No grant is in force."),
    inForce.length > 0 && h("ul", "card rows labelled", ...inForce.map(grantRow)),
    ...(unused.length > 0
      ? [
          h("h2", "", "Unused approvals"),
          note("You signed these, and each runs when its agent next makes the call."),
          h("ul", "card rows labelled unused", ...unused.map(approvalRow)),
        ]
      : []),
  ]);
}

/** @type {import("./main.js").Section} */
export const grants = {
  id: "grants",
  title: "Grants",
  view,
  refresh,
  clear: () => redraw(view, null, () => []),
};

// Read sets: the list, and one review with the form on which it is signed.

import { ask, explain, isRefusal } from "./api.js";
import { confirmButton } from "./confirm.js";
import { button, count, fill, h, redraw, sentence, notify, withCode } from "./dom.js";
import { passphraseForm } from "./passphrase.js";

/** @import { ReadSet, Reviewed, Row } from "./api.js" */

const [list, stage] = [
  h("div", { id: "set-list", className: "sheet" }),
  h("div", { id: "set-review", className: "sheet" }),
];
let openings = 0;

function closeReview() {
  openings += 1;
  fill(stage).ariaBusy = null;
  list.hidden = false;
}

/** @param {string} id */
async function revoke(id) {
  await ask("set-revoke", { id });
  notify(`Revoked ${id}.`, true);
  closeReview();
}

/** @param {ReadSet} set */
function setRow({ id, status, origin, actor, session, reads, uses, turn_seconds_left: left }) {
  const isApproved = status === "approved";
  const turn = left === null ? "no turn is running" : `its turn ends in ${Math.ceil(left / 60)}m`;
  const state = isApproved ? [count(uses, "use"), turn] : [`from the ${origin}`];
  const facts = [actor, `session ${session}`, ...state, id].join(" · ");
  const review = button("Review", "primary", () => open(id));
  return h(
    "li",
    "",
    h("span", `chip ${isApproved ? "approved" : "asked"}`, status),
    h("div", "", h("p", "raw", reads.join(", ")), h("p", "facts", facts)),
    h(
      "span",
      "actions",
      !isApproved && Object.assign(review, { id: `review-${id}`, ariaLabel: `Review ${id}` }),
      confirmButton(
        { id: `revoke-${id}`, label: isApproved ? "Revoke" : "Discard", name: id },
        () => revoke(id),
      ),
    ),
  );
}

/** @param {ReadSet[]} sets */
function showSets(sets) {
  const about = "Up to four exact reads that an agent may repeat, during turns that you start.";
  redraw(list, sets, () => [
    h("h1", "", "Read sets"),
    h("p", "quiet", sets.length > 0 ? about : "There is no read set. An agent can suggest one."),
    sets.length > 0 && h("ul", "card rows labelled", ...sets.map(setRow)),
  ]);
}

/** @param {Row[]} rows @param {boolean} raw Whether the text is an agent's or a provider's. */
function rowList(rows, raw) {
  /** @param {Row} row */
  const item = ([label, text]) =>
    h("div", "", h("dt", "", label), h("dd", raw ? "raw" : "", raw ? text : sentence(text)));
  return h("dl", raw ? "boxed" : "", ...rows.map(item));
}

/** @param {string} id @param {unknown} error */
function showFailure(id, error) {
  const again = button("Prepare it again", "primary", () => open(id, true));
  const actions = [isRefusal(error, "source-changed") && again, button("Back", "", closeReview)];
  const problem = h("p", { className: "problem", role: "alert" }, ...withCode(explain(error)));
  fill(stage, h("div", "card detail", problem, h("div", "actions", ...actions)));
}

/** @param {string} id @param {string} handle */
function signingForm(id, handle) {
  /** @param {string} passphrase */
  async function sign(passphrase) {
    try {
      await ask("set-approve", { handle, passphrase });
    } catch (error) {
      // The set may have been approved even though the response was lost.
      const sets = isRefusal(error, "unreachable") ? await ask("sets") : [];
      if (!sets.some((set) => set.id === id && set.status === "approved")) throw error;
    }
    notify(`Approved ${id}. The agent can read it during a turn.`, true);
    closeReview();
  }

  return passphraseForm("Approve the whole set", async (passphrase) => {
    try {
      await sign(passphrase);
    } catch (error) {
      if (isRefusal(error, "presentation-expired")) {
        notify("Nothing was signed: this was shown too long ago. Here it is again.");
        await open(id);
      } else if (isRefusal(error, "source-changed")) showFailure(id, error);
      else throw error;
    }
  });
}

/** @param {Reviewed} reviewed */
function reviewView({ review, handle, refusal }) {
  const { set_id: id, headline, entries, terms, proposal } = review;
  const sections = entries.map(({ title, rows }) =>
    h("section", "", h("h2", "", ...withCode(title)), rowList(rows, true)),
  );
  return h(
    "article",
    "card detail",
    h("h1", "", headline),
    ...sections,
    rowList(terms, false),
    h("p", "facts", `${id} · ${proposal.slice(0, "sha256:".length + 12)}`),
    handle !== null && signingForm(id, handle),
    refusal && h("p", "problem", `${refusal.reason}: `, ...withCode(refusal.detail)),
    h(
      "div",
      "actions",
      button("Back", "", closeReview),
      confirmButton({ id: `discard-${id}`, label: "Discard", name: id }, () => revoke(id)),
    ),
  );
}

/** @param {string} id @param {boolean} prepareAgain Whether to prepare it again first. */
async function open(id, prepareAgain = false) {
  const opening = ++openings;
  list.hidden = true;
  fill(stage, h("p", "card quiet", "Asking each source…")).ariaBusy = "true";
  try {
    const reviewed = await ask("set-review", { id, prepare_again: prepareAgain });
    if (opening === openings) fill(stage, reviewView(reviewed));
  } catch (error) {
    if (opening === openings) showFailure(id, error);
  }
  if (opening === openings) stage.ariaBusy = null;
}

/** @type {import("./main.js").Section} */
export const sets = {
  id: "sets",
  title: "Sets",
  view: h("section", "", list, stage),
  refresh: async () => showSets(await ask("sets")),
  badge: (queue) => queue.waiting_sets,
  clear() {
    closeReview();
    redraw(list, null, () => []);
  },
};

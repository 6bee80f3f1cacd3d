// The form on which all the selected requests are approved or denied. Each gets its own signature.

import { ask, explain, isLocal } from "./api.js";
import { BEYOND_RULE } from "./decision.js";
import { denialView } from "./denial.js";
import { button, count, fill, h, note, redraw, sentence, withCode } from "./dom.js";
import { chip } from "./labels.js";
import * as passkey from "./passkey.js";
import { passphraseForm } from "./passphrase.js";
import { releasesView, revealFocus, scopeOptions, scrollingList } from "./scopes.js";

/**
 * @import { Outcome, Plan } from "./api.js"
 * @import { Entry, LeftOut, Selection } from "./selection.js"
 */

/** @type {Record<string, string>} */
const MEANINGS = {
  once: "these calls only",
  session: "these calls, and a grant for each that ends with its session",
  similar: "these calls, and others like those that you approved lately",
  wider: "these calls, and a wider grant for each",
  lease: "these calls, and further reads under a lease",
};

/** @param {LeftOut} request */
export function leftOutItem({ listed, why }) {
  const reason = h("span", "facts", ...withCode(why), ` ${listed.id}`);
  return h("li", "", ...withCode(listed.headline), reason);
}

/** The scopes that any of these requests offers. @param {Entry[]} entries */
function choicesFor(entries) {
  return Object.entries(MEANINGS).flatMap(([kind, meaning]) => {
    const offers = (/** @type {Entry} */ { read }) =>
      read?.presentation.choices.some((choice) => choice.kind === kind);
    const others = entries.filter((entry) => !offers(entry)).length;
    const rest = others > 0 ? `. ${others} of them can only be approved once` : "";
    return others < entries.length ? [{ kind, sentence: meaning + rest }] : [];
  });
}

/** How many effects of each category these requests have. @param {Entry[]} entries */
function tally(entries) {
  const effects = entries.flatMap(({ read }) => read?.presentation.effects ?? []);
  const categories = [...new Set(effects.map(({ category }) => category))];
  return categories.map((category) => {
    const number = effects.filter((effect) => effect.category === category).length;
    return h("span", "", chip(category), ` × ${number}`);
  });
}

/**
 * Each distinct grant, in words. Its paths are relative, so it names its project if there are several.
 * @param {Plan["requests"]} requests
 * @param {Selection} selection
 */
function grantsOf(requests, selection) {
  const projectOf = (/** @type {{id: string}} */ { id }) =>
    selection.get(id)?.read?.presentation.project;
  const hasSeveral = new Set(requests.map(projectOf)).size > 1;
  const sentences = requests
    .filter(({ kind }) => kind !== "once")
    .map((request) => {
      const project = hasSeveral && projectOf(request);
      return sentence(request.sentence) + (project ? ` The project is ${project}.` : "");
    });
  return [...new Set(sentences)];
}

/**
 * @param {Selection} selection
 * @param {(verb: string, outcomes: Outcome[]) => void} decided
 * @returns {import("./decision.js").Decision & {redraw: () => void}}
 */
export function batchView(selection, decided) {
  let scope = "";
  let waiting = "";
  /** The scope, selection and queue that `planning` is for. */
  let plannedFor = "";
  /** @type {Promise<Plan | undefined>} */
  let planning = Promise.resolve(undefined);
  /** The requests whose terms under the chosen scope have been drawn. */
  const withTerms = new Set();

  const legend = h("legend", "");
  const options = h("div", "");
  const effects = h("div", "boxed at-stake tally");
  const leftOut = h("div", { className: "consequences left-out", role: "status" });
  const consequences = h("div", { className: "consequences releases", role: "status" });
  const keys = h("div", "passkeys");
  const progress = h("p", { className: "quiet progress", role: "status" });
  const problem = h("p", { className: "problem", role: "alert" });
  const panel = h("section", { className: "card decision", ariaLabel: "Decision" });

  /** Each request that is in view, with the digest of what its card shows. */
  const shown = () =>
    selection.entries.flatMap(({ listed: { id }, read }) =>
      read ? [{ id, digest: read.digest }] : [],
    );

  /** @param {string} verb @param {(outcomes: Outcome[]) => Promise<unknown>} work */
  async function attempt(verb, work) {
    if (panel.ariaBusy) return;
    panel.ariaBusy = "true";
    fill(problem);
    /** @type {Outcome[]} */
    const outcomes = [];
    try {
      await work(outcomes);
    } catch (error) {
      // Passkey touches may stop halfway. Those that were signed stay signed, and the rest selected.
      const text = outcomes.length > 0 ? "The rest were not signed. Try again." : explain(error);
      fill(problem, ...withCode(text)).scrollIntoView({ block: "nearest" });
    }
    fill(progress);
    panel.ariaBusy = null;
    if (outcomes.length > 0) decided(verb, outcomes);
  }

  async function currentPlan() {
    // "Once" says all that it allows. A grant's terms must be in view before they are signed.
    const isKnown = scope === "once" || shown().every(({ id }) => withTerms.has(id));
    const plan = isKnown && (await planning);
    if (!plan) throw new Error("nothing was signed: what it would allow is not known yet");
    return plan;
  }

  const byPassphrase = passphraseForm("Approve", (passphrase) =>
    attempt("Approved", async (outcomes) => {
      const plan = await currentPlan();
      const body = { selected: shown(), scope: plan.scope, passphrase };
      if (body.selected.length > 0) outcomes.push(...(await ask("batch-passphrase", body)));
    }),
  );

  /** @param {string} device */
  const byPasskey = (device) =>
    attempt("Approved", async (outcomes) => {
      const plan = await currentPlan();
      const all = shown();
      for (const [index, selected] of all.entries()) {
        const { id } = selected;
        if (!plan.requests.find((request) => request.id === id)?.passkeys.includes(device)) {
          outcomes.push({ id, result: "left-out", detail: BEYOND_RULE });
          continue;
        }
        const headline = selection.get(id)?.listed.headline ?? id;
        fill(progress, `Touch ${index + 1} of ${all.length}: `, ...withCode(headline));
        const step = await ask("batch-assertion", { selected, scope: plan.scope, device });
        if ("result" in step) {
          outcomes.push(step);
          continue;
        }
        const { proof } = await passkey.sign(step.challenge, step.credential_id);
        outcomes.push(await ask("batch-passkey", { handle: step.handle, proof }));
      }
    });

  /** @param {Plan} plan */
  function showPlan({ requests, releases, passkeys }) {
    for (const { id, sentence: allows, note: why } of requests) {
      withTerms.add(id);
      const terms = selection.get(id)?.terms;
      if (terms) fill(terms, h("b", "", "You approve: "), `${allows}. `, why && sentence(why));
    }
    const grants = grantsOf(requests, selection);
    // A request that an earlier grant releases is not signed, and so makes no grant of its own.
    const title = `It makes ${grants.length > 1 ? "up to " : ""}${count(grants.length, "grant")}:`;
    const items = grants.map((text) => h("li", "", text));
    redraw(consequences, [grants, releases], () =>
      grants.length > 0 ? [...scrollingList(title, items), ...releasesView(releases)] : [],
    );
    revealFocus(panel);
    const able = passkeys
      .map((key) => ({ ...key, touches: requests.filter((it) => it.passkeys.includes(key.id)) }))
      .filter(({ touches }) => touches.length > 0);
    redraw(keys, [able, requests.length], () => [
      ...able.map(({ id, name, touches }) => {
        const some = touches.length < requests.length ? ` ${touches.length} of them` : "";
        const label = `Approve${some} with ${able.length > 1 ? name : "a passkey"}`;
        return Object.assign(
          button(label, "primary", () => byPasskey(id)),
          { id: `use-${id}` },
        );
      }),
      able.length > 0 && note("Each request takes one touch."),
      passkeys.length > 0 && able.length === 0 && note(BEYOND_RULE),
    ]);
  }

  /** Asks what signing would do, unless that is known. After a failure, the next poll asks again. */
  function replan() {
    const selected = shown();
    const key = JSON.stringify([scope, selected, waiting]);
    if (!scope || key === plannedFor || panel.ariaBusy) return;
    plannedFor = key;
    consequences.ariaBusy = "true";
    planning = ask("batch-plan", { selected, scope })
      .then((plan) => {
        if (key !== plannedFor) return plan;
        showPlan(plan);
        for (const { id, detail } of plan.left_out) selection.leaveOut(id, sentence(detail ?? ""));
        return plan;
      })
      .catch((error) => {
        if (key !== plannedFor) return undefined;
        plannedFor = "";
        redraw(consequences, explain(error), () => [note(explain(error))]);
        return undefined;
      })
      .finally(() => (consequences.ariaBusy = null));
  }

  function forgetPlan() {
    plannedFor = "";
    planning = Promise.resolve(undefined);
    withTerms.clear();
    redraw(consequences, null, () => []);
    redraw(keys, null, () => []);
    for (const { terms } of selection.entries) fill(terms);
  }

  /** @param {string} kind */
  function choose(kind) {
    scope = kind;
    signing.hidden = false;
    forgetPlan();
    replan();
  }

  const signing = h(
    "div",
    { className: "signing", hidden: true },
    consequences,
    keys,
    progress,
    isLocal && byPassphrase,
  );

  const denial = h("div", "denial");
  /** @param {string} reason */
  const deny = (reason) =>
    attempt("Denied", async (outcomes) => {
      const ids = selection.entries.map(({ listed }) => listed.id);
      outcomes.push(...(await ask("batch-deny", { ids, reason })));
    });

  fill(panel, h("fieldset", "", legend, options), effects, leftOut, signing, problem, denial);

  return {
    panel,
    isBusy: () => Boolean(panel.ariaBusy || byPassphrase.ariaBusy),
    unchoose() {
      scope = "";
      signing.hidden = true;
      byPassphrase.reset();
      forgetPlan();
      fill(problem);
      fill(denial, denialView(deny));
      for (const input of panel.querySelectorAll("input")) input.checked = false;
    },
    update(ids) {
      waiting = ids.join();
      replan();
    },
    redraw() {
      const { entries, leftOut: gone } = selection;
      fill(legend, `Approve ${count(entries.length, "request")}`);
      fill(effects, ...tally(entries));
      redraw(leftOut, gone, () =>
        gone.length > 0 ? scrollingList("Left out:", gone.map(leftOutItem)) : [],
      );
      // No scope can be chosen until every request is in view. A chosen one stays where it is.
      const choices = entries.every(({ read }) => read) ? choicesFor(entries) : [];
      if (!scope) redraw(options, choices, () => [scopeOptions(choices, choose)]);
      replan();
    },
  };
}

// The form on which one request is approved or denied.

import { ask, explain, hasEnded, isRefusal } from "./api.js";
import { classifyView } from "./classify.js";
import { denialView } from "./denial.js";
import { effectList } from "./detail.js";
import { button, count, fill, h, note, redraw, sentence, withCode } from "./dom.js";
import * as passkey from "./passkey.js";
import { passphraseForm } from "./passphrase.js";
import { releasesView, revealFocus, scopeName, scopeOptions } from "./scopes.js";

/** @import { Approved, Detail } from "./api.js" */

/**
 * @typedef {object} Outcomes
 * @property {(text: string, good: boolean) => void} ended The request no longer waits.
 * @property {(text: string) => Promise<void>} again It must be shown again.
 * @property {(category?: string) => unknown} showAs It is to be shown with its tool classified.
 */

/**
 * @typedef {object} Decision
 * @property {HTMLElement} panel
 * @property {() => boolean} isBusy Whether it is signing or denying.
 * @property {() => void} unchoose Takes back the choice of a scope.
 * @property {(waiting: string[]) => void} update Called at each poll, with the waiting ids.
 */

export const BEYOND_RULE = "This is beyond the passkey's rule. See `countersign device allow`.";

/** @param {string} scope @param {Approved} approved */
function report(scope, { released, grant_failure }) {
  if (grant_failure) return `The call will run, but the grant was not stored: ${grant_failure}`;
  const others = released > 0 ? ` It also covers ${count(released, "other waiting request")}.` : "";
  return `Approved (${scope}).${others}`;
}

/** @param {Detail["presentation"]} request @param {(scope: string) => void} choose */
function scopeList({ choices, withheld, suggested }, choose) {
  const whyNot = withheld.map(([kind, why]) => h("li", "", `${scopeName(kind)}: ${why}.`));
  return h(
    "fieldset",
    "",
    h("legend", "", "Approve"),
    scopeOptions(choices, choose),
    suggested && h("p", "quiet", `The agent suggests “${suggested}”. The choice is yours.`),
    whyNot.length > 0 && h("details", "", h("summary", "", "Not offered"), h("ul", "", ...whyNot)),
  );
}

/** @param {Detail} detail @param {Outcomes} outcomes @returns {Decision} */
export function decisionView(detail, { ended, again, showAs }) {
  const { presentation: request, passkeys, takes_passphrase } = detail;
  const id = request.approval_id;
  const category = request.classification?.category;
  let scope = "";
  let handle = Promise.resolve(detail.handle);
  let shownAt = Date.now();
  let waiting = "";
  /** The scope and the queue for which the released calls are listed. */
  let listedFor = "";
  let listing = Promise.resolve(true);

  const problem = h("p", { className: "problem", role: "alert" });
  const terms = h("p", "chosen-terms");
  const releases = h("div", { className: "consequences releases", role: "status" });
  const keys = h("div", "passkeys");
  const panel = h("section", { className: "card decision", ariaLabel: "Decision" });

  /** @param {() => Promise<void>} work */
  async function attempt(work) {
    if (panel.ariaBusy) return;
    panel.ariaBusy = "true";
    fill(problem);
    try {
      await work();
    } catch (error) {
      if (isRefusal(error, "presentation-expired")) {
        await again("Nothing was signed: this was shown too long ago. Here it is again.");
      } else if (hasEnded(error)) {
        ended(`Nothing was signed. ${explain(error)}`, false);
      } else {
        fill(problem, ...withCode(explain(error))).scrollIntoView({ block: "nearest" });
      }
    }
    panel.ariaBusy = null;
  }

  /** @param {(choice: {handle: string, scope: string}) => Promise<Approved>} sign */
  function approve(sign) {
    const chosen = scope;
    return attempt(async () => {
      if (!(await listing))
        throw new Error("nothing was signed: what it releases is not known yet");
      const approved = await sign({ handle: await handle, scope: chosen });
      const classified = category ? ` Its tool is classified as ${category}.` : "";
      ended(report(chosen, approved) + classified, !approved.grant_failure);
    });
  }

  /** @param {string} device */
  const byPasskey = (device) =>
    approve(async (choice) => {
      const { challenge, credential_id } = await ask("assertion", { ...choice, device });
      const { proof } = await passkey.sign(challenge, credential_id);
      return ask("passkey", { handle: choice.handle, proof });
    });

  const byPassphrase = passphraseForm("Approve", (passphrase) =>
    approve((choice) => ask("passphrase", { ...choice, passphrase })),
  );

  // A request may sit in view for longer than its ticket lasts. Choosing a scope gets a new ticket,
  // which is used only if it is for the very presentation that is on the screen.
  function renew() {
    if (Date.now() - shownAt < (detail.good_for * 1000) / 4) return;
    const old = handle;
    shownAt = Date.now();
    handle = ask("open", { id, category }).then(
      (fresh) => (fresh.digest === detail.digest ? fresh.handle : old),
      () => old,
    );
  }

  /** Resolves to whether the list could be shown. If not, the next poll tries again. */
  async function listReleases() {
    const key = (listedFor = `${scope} ${waiting}`);
    releases.hidden = scope === "once";
    if (releases.hidden) return true;
    releases.ariaBusy = "true";
    try {
      const released = await ask("releases", { scope, handle: await handle });
      if (key === listedFor) redraw(releases, released, () => releasesView(released));
      revealFocus(panel);
      return true;
    } catch (error) {
      if (key === listedFor) {
        listedFor = "";
        redraw(releases, explain(error), () => [note(explain(error))]);
      }
      // Signing then gets the same refusal, and handles it.
      return hasEnded(error) || isRefusal(error, "presentation-expired");
    } finally {
      releases.ariaBusy = null;
    }
  }

  /** @param {string} kind */
  function choose(kind) {
    scope = kind;
    renew();
    redraw(releases, null, () => []);
    listing = listReleases();
    const able = passkeys.filter((key) => key.scopes.includes(kind));
    const label = (/** @type {string} */ name) => (able.length > 1 ? name : "a passkey");
    fill(terms, sentence(request.choices.find((choice) => choice.kind === kind)?.sentence ?? ""));
    fill(
      keys,
      ...able.map((key) =>
        button(`Approve with ${label(key.name)}`, "primary", () => byPasskey(key.id)),
      ),
      passkeys.length > 0 && able.length === 0 && note(BEYOND_RULE),
    );
    signing.hidden = false;
  }

  const signing = h(
    "div",
    { className: "signing", hidden: true },
    terms,
    request.classification && h("div", "boxed raw", sentence(request.classification.sentence)),
    releases,
    keys,
    takes_passphrase && byPassphrase,
  );

  fill(
    panel,
    classifyView(request, showAs),
    scopeList(request, choose),
    // The effects may have scrolled away by now, and they must be in view when signing.
    h("div", "boxed at-stake", effectList(request.effects, 2)),
    signing,
    problem,
    denialView((reason) =>
      attempt(async () => {
        await ask("deny", { id, reason });
        ended(reason.trim() ? "Denied, with your reason." : "Denied.", true);
      }),
    ),
  );

  return {
    panel,
    isBusy: () => Boolean(panel.ariaBusy || byPassphrase.ariaBusy),
    unchoose() {
      scope = "";
      signing.hidden = true;
      byPassphrase.reset();
      for (const input of panel.querySelectorAll("input")) input.checked = false;
    },
    update(ids) {
      waiting = ids.join();
      if (scope && listedFor !== `${scope} ${waiting}`) listing = listReleases();
    },
  };
}

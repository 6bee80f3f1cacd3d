// The form on which a request is approved or denied. No scope is preselected.

import { ask, explain, isRefusal } from "./api.js";
import { classifyView } from "./classify.js";
import { effectList } from "./detail.js";
import { button, count, fill, h, sentence, withCode } from "./dom.js";
import * as passkey from "./passkey.js";

/** @import { Approved, Detail } from "./api.js" */

/**
 * @typedef {object} Outcomes
 * @property {(text: string, good: boolean) => void} ended The request no longer waits.
 * @property {(text: string) => Promise<void>} again It must be shown again.
 * @property {(category?: string) => unknown} showAs It is to be shown with its tool classified.
 */

/** @type {Record<string, string>} */
const SCOPES = { once: "Once", session: "For this session", wider: "Wider", lease: "Lease" };

/** The refusals that mean a request is no longer pending. */
export const ENDED = [
  "approval-not-found",
  "approval-not-pending",
  "intent-changed",
  "world-moved",
];

/** @param {string} scope @param {Approved} approved */
function report(scope, { released, grant_failure }) {
  if (grant_failure) return `The call will run, but the grant was not stored: ${grant_failure}`;
  const others = released > 0 ? ` It also covers ${count(released, "other waiting request")}.` : "";
  return `Approved (${scope}).${others}`;
}

/** @param {Detail["presentation"]} request @param {(scope: string) => void} choose */
function scopeList({ choices, withheld, suggested }, choose) {
  const options = choices.map(({ kind, sentence: allows }, index) =>
    h(
      "label",
      "scope",
      h("input", { type: "radio", name: "scope", value: kind, onchange: () => choose(kind) }),
      h("strong", "", SCOPES[kind] ?? kind),
      h("kbd", { ariaHidden: "true" }, String(index + 1)),
      h("span", "terms", allows.charAt(0).toUpperCase() + allows.slice(1)),
    ),
  );
  const whyNot = withheld.map(([kind, why]) => h("li", "", `${SCOPES[kind] ?? kind}: ${why}.`));
  return h(
    "fieldset",
    "",
    h("legend", "", "Approve"),
    ...options,
    suggested && h("p", "quiet", `The agent suggests “${suggested}”. The choice is yours.`),
    whyNot.length > 0 && h("details", "", h("summary", "", "Not offered"), h("ul", "", ...whyNot)),
  );
}

/** @param {Detail} detail @param {Outcomes} outcomes */
export function decisionView(detail, { ended, again, showAs }) {
  const { presentation: request, passkeys, takes_passphrase } = detail;
  const id = request.approval_id;
  const category = request.classification?.category;
  let scope = "";
  let handle = Promise.resolve(detail.handle);
  let shownAt = Date.now();

  const problem = h("p", { className: "problem", role: "alert" });
  const signing = h("div", "signing");
  const panel = h("section", { className: "card decision", ariaLabel: "Decision" });
  const secret = h("input", { type: "password", autocomplete: "off", required: true });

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
      } else if (isRefusal(error, ...ENDED)) {
        ended(`Nothing was signed. ${explain(error)}`, false);
      } else {
        fill(problem, ...withCode(explain(error)));
      }
    }
    panel.ariaBusy = null;
  }

  /** @param {(choice: {handle: string, scope: string}) => Promise<Approved>} sign */
  function approve(sign) {
    const chosen = scope;
    return attempt(async () => {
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

  const submit = h("button", "", "Approve");
  const byPassphrase = h(
    "form",
    {
      className: "inline",
      onsubmit(event) {
        event.preventDefault();
        const passphrase = secret.value;
        secret.value = "";
        secret.focus();
        approve((choice) => ask("passphrase", { ...choice, passphrase }));
      },
    },
    h("label", "", "Passphrase", secret),
    submit,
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

  /** @param {string} kind */
  function choose(kind) {
    scope = kind;
    renew();
    const able = passkeys.filter((key) => key.scopes.includes(kind));
    const label = (/** @type {string} */ name) => (able.length > 1 ? name : "a passkey");
    submit.className = able.length > 0 ? "" : "primary";
    const beyond = "This is beyond the passkey's rule. See `countersign device allow`.";
    fill(
      signing,
      // The effects may have scrolled away by now, and they must be in view when signing.
      h("div", "boxed", effectList(request.effects, 2)),
      request.classification && h("div", "boxed raw", sentence(request.classification.sentence)),
      ...able.map((key) =>
        button(`Approve with ${label(key.name)}`, "primary", () => byPasskey(key.id)),
      ),
      passkeys.length > 0 && able.length === 0 && h("p", "quiet", ...withCode(beyond)),
      takes_passphrase && byPassphrase,
    );
  }

  const reason = h("input", { type: "text", autocomplete: "off", maxLength: 2000 });
  const denial = h(
    "form",
    {
      className: "inline",
      onsubmit(event) {
        event.preventDefault();
        attempt(async () => {
          await ask("deny", { id, reason: reason.value });
          ended(sentence(reason.value.trim() ? "denied, with your reason" : "denied"), true);
        });
      },
    },
    h("label", "", "Tell the agent why (optional)", reason),
    h("button", "danger", "Deny"),
  );
  // The reason field appears only on request, so a passphrase cannot be typed into it by mistake.
  const deny = button("Deny…", "danger", () => {
    deny.replaceWith(denial);
    reason.focus();
  });

  return fill(
    panel,
    classifyView(request, showAs),
    scopeList(request, choose),
    signing,
    problem,
    h("div", "refusing", deny),
  );
}

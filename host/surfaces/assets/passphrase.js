// The form into which the passphrase is typed, wherever something is signed with it.

import { explain, poll } from "./api.js";
import { fill, h, withCode } from "./dom.js";

/**
 * @param {string} label The text of its button.
 * @param {(passphrase: string) => Promise<unknown>} sign What it throws is shown under the field.
 */
export function passphraseForm(label, sign) {
  const secret = h("input", { type: "password", autocomplete: "off", required: true });
  const problem = h("p", { className: "problem", role: "alert" });

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    fill(problem);
    secret.focus();
    try {
      // The passphrase stays in its field until the host has shown that it is still the same one.
      await poll();
      const passphrase = secret.value;
      secret.value = "";
      await sign(passphrase);
    } catch (error) {
      fill(problem, ...withCode(explain(error)));
    }
    form.ariaBusy = null;
  }

  const form = h(
    "form",
    { className: "inline", onsubmit },
    h("label", "", "Passphrase", secret),
    h("button", "primary", label),
    problem,
  );
  return form;
}

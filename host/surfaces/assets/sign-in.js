// What is shown before the page is signed in: signing in, and pairing.

import { ask, explain, isLocal, storeToken } from "./api.js";
import { button, byId, fill, h, withCode } from "./dom.js";
import * as passkey from "./passkey.js";

/** @param {string} text */
const paragraph = (text) => h("p", "", ...withCode(text));

/**
 * A button, and beneath it whatever went wrong.
 * @param {string} label
 * @param {() => Promise<void>} work
 */
function step(label, work, problem = "") {
  const alert = h("p", { className: "problem", role: "alert" }, ...withCode(problem));
  const start = button(label, "primary", async () => {
    if (start.ariaBusy) return;
    start.ariaBusy = "true";
    fill(alert);
    await work().catch((error) => fill(alert, ...withCode(explain(error))));
    start.ariaBusy = null;
  });
  return [start, alert];
}

/** @param {() => void} enter */
function signInStep(enter, problem = "") {
  const work = async () => {
    const { nonce, challenge } = await ask("challenge");
    storeToken((await ask("sign-in", { nonce, ...(await passkey.sign(challenge)) })).token);
    enter();
  };
  return step("Sign in with a passkey", work, problem);
}

/** @param {() => void} enter */
export function showSignIn(enter, problem = "") {
  const how = isLocal
    ? "Open the link that `countersign web` prints, or use a passkey that you have paired."
    : "Use the passkey that you paired with `countersign device pair`.";
  fill(byId("sign-in"), h("h1", "", "Sign in"), paragraph(how), ...signInStep(enter, problem));
}

/** @param {string} token @param {() => void} enter */
export async function showPairing(token, enter) {
  const { name, challenge } = await ask("invitation", { token });
  /** @type {{credential_id: string, public_key: string} | undefined} */
  let made;
  const pair = async () => {
    made ??= await passkey.create(name, challenge);
    const { proof } = await passkey.sign(challenge, made.credential_id);
    const code = await ask("offer", { token, offer: { ...made, proof } });
    const heading = h("h1", { tabIndex: -1 }, "Confirm at the terminal");
    fill(
      byId("sign-in"),
      heading,
      h("p", { id: "code" }, code),
      h(
        "ol",
        "",
        h("li", "", "If the terminal shows this same code, type your passphrase there."),
        h("li", "", ...withCode(`Give it a rule: \`countersign device allow ${name}\``)),
      ),
      ...signInStep(enter),
    );
    heading.focus();
  };
  fill(
    byId("sign-in"),
    h("h1", "", "Pair this device"),
    paragraph(`This makes a passkey called \`${name}\`, with which you can approve by a touch.`),
    h("p", "quiet", "You are asked twice: to make the passkey, and to show that it works."),
    ...step("Make a passkey", pair),
  );
}

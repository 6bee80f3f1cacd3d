// A button for an act that cannot be taken back. The first press arms it, and the second acts.
// When a row goes, the next one moves under the pointer, where a stray click can only arm it.

import { explain } from "./api.js";
import { fill, h, notify } from "./dom.js";

/** The id of the armed button. It is kept here because a poll may redraw the button itself. */
let armed = "";
/** @type {Set<string>} */
const acting = new Set();

/**
 * @param {{id: string, label: string, name: string}} about `name` says what the button acts on.
 * @param {() => Promise<unknown>} act
 */
export function confirmButton({ id, label, name }, act) {
  const control = h("button", { type: "button", id, onclick, onblur, onkeydown });

  function draw() {
    const isArmed = armed === id;
    control.className = `danger confirm ${isArmed ? "armed" : ""}`;
    control.ariaLabel = `${isArmed ? "Confirm: " : ""}${label} ${name}`;
    return fill(control, isArmed ? "Confirm" : label);
  }

  function disarm() {
    if (armed === id) armed = "";
    draw();
  }

  /** A redraw takes the focus too, and at once gives it to the button's replacement. */
  function onblur() {
    queueMicrotask(() => document.activeElement?.id === id || disarm());
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Escape") disarm();
    if (event.key === "Enter" && event.repeat) event.preventDefault();
  }

  async function onclick() {
    if (acting.has(id)) return;
    if (armed !== id) {
      // Safari does not focus a button that is clicked, and then it would never be disarmed.
      control.focus();
      armed = id;
      draw();
      return;
    }
    acting.add(id);
    control.ariaBusy = "true";
    await act().catch((error) => notify(explain(error)));
    acting.delete(id);
    control.ariaBusy = null;
    disarm();
  }

  return draw();
}

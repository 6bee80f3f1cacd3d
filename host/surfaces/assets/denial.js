// Denying, with an optional reason for the agent.

import { button, fill, h } from "./dom.js";

/** @param {(reason: string) => unknown} deny */
export function denialView(deny) {
  const reason = h("input", { type: "text", autocomplete: "off", maxLength: 2000 });
  const form = h(
    "form",
    {
      className: "inline",
      onsubmit(event) {
        event.preventDefault();
        deny(reason.value);
      },
      onkeydown(event) {
        if (event.key !== "Escape") return;
        fill(view, start);
        start.focus();
      },
    },
    h("label", "", "Tell the agent why (optional)", reason),
    h("button", "danger", "Deny"),
  );
  // The reason field appears only on request, so a passphrase cannot be typed into it by mistake.
  const start = button("Deny…", "danger", () => {
    fill(view, form);
    reason.focus();
  });
  const view = h("div", "refusing", start);
  return view;
}

// The search form of the History section.

import { button, h } from "./dom.js";

/**
 * @typedef {Record<"text" | "file" | "actor" | "server" | "outcome" | "since" | "until", string>} Query
 */

const OUTCOMES = [
  "allowed",
  "asked",
  "approved",
  "denied",
  "refused",
  "done",
  "failed",
  "outcome-unknown",
  "expired",
  "revoked",
];
const TYPING_MS = 200;

/** @param {string} name @param {string} placeholder */
const input = (name, placeholder) =>
  h("input", {
    id: `history-${name}`,
    placeholder,
    maxLength: 4096,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
  });

/** @param {string} text @param {HTMLElement} field */
const labelled = (text, field) => h("div", "", h("label", { htmlFor: field.id }, text), field);

/**
 * The page shows local times, so a typed date is local too. The host reads how long ago, such as
 * `2h`, and says what is wrong with anything else.
 * @param {string} text
 * @param {string} timeOfDay For a date without one.
 */
function forHost(text, timeOfDay) {
  const [, date, time] =
    /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?))?$/.exec(text.trim()) ?? [];
  const moment = new Date(`${date}T${time ?? timeOfDay}`);
  // A browser turns 31 February into a day in March.
  return date && moment.getDate() === Number(date.slice(8)) ? moment.toISOString() : text;
}

/** @param {() => void} changed Called when the person has changed the search. */
export function searchForm(changed) {
  const outcomes = OUTCOMES.map((outcome) => h("option", {}, outcome));
  const fields = {
    text: Object.assign(input("text", "A path, a tool, an id…"), { type: "search" }),
    file: input("file", "Name or path"),
    actor: input("actor", "Any"),
    server: input("server", "Any"),
    outcome: h("select", { id: "history-outcome" }, h("option", { value: "" }, "Any"), ...outcomes),
    since: input("since", "2h or a date"),
    until: input("until", "Now"),
  };
  const isBlank = () => Object.values(fields).every((field) => field.value.trim() === "");
  let typing = 0;

  function submit() {
    clearTimeout(typing);
    reset.disabled = isBlank();
    changed();
  }

  /** Fills the form with just these values. @param {Partial<Query>} query */
  function set(query) {
    clearTimeout(typing);
    for (const [name, field] of Object.entries(fields)) {
      field.value = query[/** @type {keyof Query} */ (name)] ?? "";
    }
    reset.disabled = isBlank();
  }

  /** @param {Partial<Query>} query */
  function searchFor(query) {
    set(query);
    fields.text.focus();
    submit();
  }

  const reset = Object.assign(
    button("Clear", "", () => searchFor({})),
    { id: "history-clear", disabled: true },
  );
  const element = h(
    "form",
    { className: "card search", role: "search" },
    h(
      "div",
      "words",
      labelled("Search", fields.text),
      h("button", { type: "submit", className: "primary" }, "Search"),
      reset,
    ),
    labelled("File", fields.file),
    labelled("Agent", fields.actor),
    labelled("Server", fields.server),
    labelled("Outcome", fields.outcome),
    labelled("Since", fields.since),
    labelled("Until", fields.until),
  );
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  // A time is invalid until it is complete, so it is taken on Enter or on leaving its field.
  for (const field of [fields.since, fields.until]) field.addEventListener("change", submit);
  element.addEventListener("input", ({ target }) => {
    if (target === fields.since || target === fields.until) return;
    clearTimeout(typing);
    typing = window.setTimeout(submit, TYPING_MS);
  });

  /** @returns {Query} */
  const query = () => ({
    text: fields.text.value,
    file: fields.file.value,
    actor: fields.actor.value,
    server: fields.server.value,
    outcome: fields.outcome.value,
    since: forHost(fields.since.value, "00:00"),
    until: forHost(fields.until.value, "23:59:59.999"),
  });
  return { element, query, searchFor, empty: () => set({}) };
}

// The one screen on which a server's tools are corrected and signed. The host works out the effects
// of each correction, and signs only if they are still the ones in view.

import { endpoint, explain, isLocal, isRefusal } from "./api.js";
import { diffView } from "./diff.js";
import { button, count, fill, h, note, notify, redraw, sentence, withCode } from "./dom.js";
import { chip } from "./labels.js";
import { passphraseForm } from "./passphrase.js";

/**
 * @import { Endpoint } from "./api.js"
 * @typedef {{key: string, category: string, roles: string[]}} Correction
 * @typedef {{server: string, corrections: Correction[], grant: string}} Choices
 * @typedef {{key: string, name: string, description: string, status: string, is_change: boolean,
 *   category: string, effects: string[], replaced: string | null, arguments: [string, string][],
 *   change: Parameters<typeof diffView>[0] | null}} Tool
 * @typedef {{version: string, program: string, tally: string, left_out: string[], tools: Tool[],
 *   roles: [string, string][], grants: [string, string][], rows: [string, string][],
 *   digest: string | null}} Screen
 */

/** @type {Endpoint<Choices, Screen>} */
const readTools = endpoint("server-tools");
/** @type {Endpoint<{choices: Choices, digest: string, passphrase: string}, string>} */
const signTools = endpoint("classify");

const CATEGORIES = ["read", "create", "update", "delete", "share", "unknown"];

/** @type {Record<string, string>} */
const GRANT_NAMES = { none: "No grant", reads: "Reads", writes: "Reads, creates and updates" };

/** @param {string} ariaLabel @param {[string, string][]} options @param {() => void} onchange */
function select(ariaLabel, options, onchange) {
  const all = options.map(([value, text]) => h("option", { value }, text));
  return h("select", { ariaLabel, onchange, disabled: !isLocal }, ...all);
}

/** @param {string} effect A category, and then what it acts on. */
function effectView(effect) {
  const [category = "", ...rest] = effect.split(" ");
  return h("p", "effect", chip(category), h("span", "raw", rest.join(" ")));
}

/**
 * Its fields are made once, and only its effects are drawn again.
 * @param {Tool} tool
 * @param {Screen["roles"]} roles
 * @param {(correction: Correction) => void} correct
 */
function toolRow(tool, roles, correct) {
  const { key, name, description, change } = tool;
  const changed = () =>
    correct({ key, category: category.value, roles: fields.map((field) => field.value) });
  const category = select(
    `Category of ${name}`,
    CATEGORIES.map((it) => [it, it]),
    changed,
  );
  /** @type {[string, string][]} */
  const meanings = roles.map(([role, meaning]) => [role, `${role}: ${meaning}`]);
  const fields = tool.arguments.map(([it]) =>
    select(`Role of ${it} in ${name}`, meanings, changed),
  );
  const argument = (/** @type {[string, string]} */ [it], /** @type {number} */ index) =>
    h("label", "", h("span", "raw", it), fields[index]);
  const [effects, status] = [h("div", "stack tight"), h("span", "")];

  /** @param {Tool} now */
  function update(now) {
    category.value = now.category;
    fields.forEach((field, index) => (field.value = now.arguments[index]?.[1] ?? ""));
    const isSigned = now.status === "signed" && !now.is_change;
    redraw(status, [now.status, isSigned], () => [
      now.status === "changed" && h("span", "chip asked", "definition changed"),
      isSigned && h("span", "chip", "signed"),
    ]);
    redraw(effects, [now.effects, now.replaced], () => [
      ...now.effects.map(effectView),
      now.replaced !== null && h("p", "facts", `In place of: ${now.replaced}`),
    ]);
  }

  const more = h(
    "details",
    { open: change !== null },
    h("summary", { ariaLabel: `Details of ${name}` }, "Details"),
    h(
      "div",
      "stack",
      change && diffView(change),
      description !== "" && h("p", "quiet", "Its server says: ", h("q", "", description)),
      fields.length > 0
        ? h("div", "roles", ...tool.arguments.map(argument))
        : note("No arguments."),
    ),
  );
  const title = h("p", "", h("b", "raw", name), " ", status);
  return { element: h("li", "", title, category, effects, more), update };
}

/** @param {Screen["grants"]} grants @param {string} chosen @param {(grant: string) => void} choose */
function grantChoices(grants, chosen, choose) {
  const option = (/** @type {[string, string]} */ [value, text]) => {
    const [checked, onchange] = [value === chosen, () => choose(value)];
    const radio = h("input", { type: "radio", name: "classify-grant", value, checked, onchange });
    return h(
      "label",
      "grant-choice",
      radio,
      h("b", "", GRANT_NAMES[value]),
      h("span", "facts", text.replace(/^None\. /, "")),
    );
  };
  return h("fieldset", "", h("legend", "", "A timed grant to go with it"), ...grants.map(option));
}

/** @param {string} server @param {() => void} done Called once it has been signed. */
export async function classifyScreen(server, done) {
  /** @type {Map<string, Correction>} */
  const corrections = new Map();
  /** @type {Map<string, ReturnType<typeof toolRow>>} */
  const rows = new Map();
  let [grant, asked] = ["reads", 0];
  const choices = () => ({ server, corrections: [...corrections.values()], grant });
  let screen = await readTools(choices());

  const [about, totals, list] = [h("div", ""), h("h2", ""), h("ul", "card rows tools")];
  const [summary, problem] = [h("div", ""), h("div", { className: "stack", role: "alert" })];

  /** @param {Correction} correction */
  function correct(correction) {
    corrections.set(correction.key, correction);
    update();
  }

  function draw() {
    const { program, tally, left_out, tools, version, roles } = screen;
    redraw(about, [program, left_out], () => [h("p", "raw", program), ...left_out.map(note)]);
    fill(totals, tally ? `${count(tools.length, "tool")}: ${tally}` : "It has no tool to classify");
    redraw(list, [version, tools.map((tool) => tool.key)], () => {
      for (const tool of tools) rows.set(tool.key, toolRow(tool, roles, correct));
      return tools.map((tool) => rows.get(tool.key)?.element);
    });
    list.hidden = signing.hidden = tools.length === 0;
    for (const tool of tools) rows.get(tool.key)?.update(tool);
    const row = (/** @type {[string, string]} */ [label, text]) =>
      h("div", "", h("dt", "", sentence(label).slice(0, -1)), h("dd", "", text));
    redraw(summary, [screen.rows, screen.digest], () => [
      screen.digest === null
        ? note("Nothing has changed, so there is nothing to sign.")
        : h("dl", "boxed", ...screen.rows.map(row)),
    ]);
    form.hidden = screen.digest === null;
  }

  async function update() {
    const thisOne = ++asked;
    summary.ariaBusy = "true";
    try {
      const answer = await readTools(choices());
      if (thisOne !== asked) return;
      if (answer.version !== screen.version) notify("The server's tools have changed. Look again.");
      screen = answer;
      fill(problem);
      draw();
    } catch (error) {
      if (thisOne !== asked) return;
      const again = h("div", "actions", button("Try again", "", update));
      fill(problem, h("p", "problem", ...withCode(explain(error))), again);
    }
    summary.ariaBusy = null;
  }

  const form = passphraseForm("Sign", async (passphrase) => {
    try {
      notify(
        await signTools({ choices: choices(), digest: screen.digest ?? "", passphrase }),
        true,
      );
      if (form.isConnected) done();
    } catch (error) {
      if (isRefusal(error, "presentation-mismatch")) await update();
      throw error;
    }
  });
  const grants = grantChoices(screen.grants, grant, (chosen) => {
    grant = chosen;
    update();
  });
  const signing = h("div", "card stack", grants, summary, problem, form);
  draw();
  const elsewhere = "Classifying a whole server takes your passphrase, on your computer.";
  return [about, !isLocal && note(elsewhere), totals, list, isLocal && signing];
}

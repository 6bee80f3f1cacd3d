// A project's checkpoints, what has changed since one, and restoring it.

import { Refusal, endpoint, explain, isLocal, isRefusal } from "./api.js";
import { diffView } from "./diff.js";
import { count, fill, h, note, withCode } from "./dom.js";
import { pathView } from "./labels.js";
import { passphraseForm } from "./passphrase.js";
import { linkButton, loading, longList, openScreen } from "./subpage.js";

/**
 * @import { Endpoint } from "./api.js"
 * @typedef {{id: string, made: number, before: string, files: number, size: string}} Checkpoint
 * @typedef {{id: string, folder: string, checkpoints: Checkpoint[]}} Project
 * @typedef {{project: string, checkpoint: string}} Name
 * @typedef {{key: string, path: string, kind: string, note: string | null}} Change
 * @typedef {{lines: Parameters<typeof diffView>[0]} | {note: string}} FileDiff
 * @typedef {{folder: string, checkpoint: Checkpoint, notes: string[]}} Comparison
 * @typedef {{steps: [string, string[]][], fingerprint: string, assurance: string}} Preview
 * @typedef {{notes: string[], undo: string, failure: {detail: string} | null}} Report
 */

/** @type {Endpoint<{}, Project[]>} */
export const listProjects = endpoint("projects");
/** @type {Endpoint<Name, Comparison & {changes: Change[]}>} */
const listChanges = endpoint("checkpoint-changes");
/** @type {Endpoint<Name & {keys: string[]}, FileDiff[]>} */
const readDiffs = endpoint("checkpoint-diffs");
/** @type {Endpoint<Name, Comparison & Preview>} */
const previewRestore = endpoint("restore-preview");
/** @type {Endpoint<Name & {fingerprint: string, passphrase: string}, Report>} */
const restore = endpoint("restore");

/** How many files' diffs are open at first. */
const OPEN_DIFFS = 10;
const FIRST_CHANGES = 100;
const FIRST_PATHS = 20;
const ONLY_LOCAL = "Files' contents and restoring are only on your computer's own page.";

/** @type {Record<string, string>} */
const TINTS = {
  added: "create",
  modified: "update",
  deleted: "delete",
  "bring back": "create",
  overwrite: "update",
  remove: "delete",
};

/** @param {string} word */
const tinted = (word) => h("span", `chip ${TINTS[word] ?? "unknown"}`, word);

/** @param {Name} name */
const addressOf = ({ project, checkpoint }) => `#runs/${project}/${checkpoint}`;

/** @param {Checkpoint} checkpoint */
export function savedAt({ made }) {
  return new Date(made).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** @param {Comparison} comparison */
function subject({ folder, checkpoint }) {
  const saved = `${checkpoint.id}, saved ${savedAt(checkpoint)}, before ${checkpoint.before}`;
  return h("div", "", h("p", "", pathView(folder)), h("p", "facts", ...withCode(saved)));
}

/** @param {string} project @param {Checkpoint} checkpoint */
function checkpointRow(project, checkpoint) {
  const { id, before, files, size } = checkpoint;
  const address = addressOf({ project, checkpoint: id });
  const facts = [savedAt(checkpoint), count(files, "file"), size, id].join(" · ");
  return h(
    "li",
    "",
    h("div", "", h("p", "", ...withCode(`Before ${before}`)), h("p", "facts", facts)),
    h(
      "span",
      "actions",
      linkButton(address, "Changes since", `Changes since ${id}`),
      isLocal && linkButton(`${address}/restore`, "Restore…", `Restore ${id}`),
    ),
  );
}

/** @param {string} id */
async function checkpointList(id) {
  const project = (await listProjects({})).find((project) => project.id === id);
  if (!project) throw new Refusal("checkpoint-not-found", "this project has no checkpoint");
  const rows = project.checkpoints.map((checkpoint) => checkpointRow(id, checkpoint));
  return [h("p", "", pathView(project.folder)), h("ul", "card rows with-action", ...rows)];
}

/** @param {string[]} notes */
function hiddenFiles(notes) {
  return notes.length > 0 && h("ul", "facts", ...notes.map((text) => h("li", "", text)));
}

/** @param {FileDiff} diff */
function diffBody(diff) {
  return "lines" in diff ? diffView(diff.lines) : h("p", "facts", diff.note);
}

/** @param {Name} name @param {Change} change @param {FileDiff | undefined} diff */
function changeRow(name, { key, path, kind, note: retyped }, diff) {
  const label = [tinted(kind), pathView(path), retyped && h("span", "facts", retyped)];
  if (!isLocal) return h("li", "", h("div", "changed-path", ...label));
  const body = h("div", "", diff && diffBody(diff));
  let isLoaded = diff !== undefined;

  async function ontoggle() {
    if (isLoaded || !details.open) return;
    isLoaded = true;
    fill(body, h("p", "quiet", "Comparing…")).ariaBusy = "true";
    try {
      fill(body, ...(await readDiffs({ ...name, keys: [key] })).map(diffBody));
    } catch (error) {
      // Opening it again tries again.
      isLoaded = false;
      fill(body, h("p", { className: "problem", role: "alert" }, ...withCode(explain(error))));
    }
    body.ariaBusy = null;
  }

  const summary = h("summary", "changed-path", ...label);
  const details = h("details", { open: isLoaded, ontoggle }, summary, body);
  return h("li", "", details);
}

/** @param {Name} name */
async function changeList(name) {
  const comparison = await listChanges(name);
  const { changes, notes } = comparison;
  const keys = changes.slice(0, OPEN_DIFFS).map((change) => change.key);
  const diffs = isLocal && keys.length > 0 ? await readDiffs({ ...name, keys }) : [];
  const row = (/** @type {Change} */ it) => changeRow(name, it, diffs[keys.indexOf(it.key)]);
  const action = linkButton(`${addressOf(name)}/restore`, "Restore…");
  return [
    h("div", "titled", subject(comparison), isLocal && changes.length > 0 && action),
    !isLocal && note(ONLY_LOCAL),
    h("h2", "", changes.length > 0 ? count(changes.length, "change") : "Nothing has changed"),
    changes.length > 0 && longList("card changes", changes, FIRST_CHANGES, row),
    hiddenFiles(notes),
  ];
}

/** @param {Name} name @param {Report} report */
function reportView({ project }, { notes, undo, failure }) {
  const undoing = linkButton(`${addressOf({ project, checkpoint: undo })}/restore`, "Undo this…");
  return h(
    "div",
    { className: "card stack", tabIndex: -1 },
    failure && h("p", "problem", failure.detail),
    ...notes.map((text) => h("p", "", ...withCode(text))),
    h("p", "quiet", `The project as it was a moment ago is saved as ${undo}.`),
    h("div", "actions", linkButton(`#runs/${project}`, "Checkpoints"), undoing),
  );
}

/** @param {[string, string[]]} step */
function stepView([verb, paths]) {
  const title = h("h2", "", tinted(verb), ` ${count(paths.length, "path")}`);
  const row = (/** @type {string} */ path) => h("li", "", pathView(path));
  return h("div", "", title, longList("paths", paths, FIRST_PATHS, row));
}

/** @param {Name} name @param {(why: string) => void} showAgain */
async function restoreForm(name, showAgain) {
  if (!isLocal) return [note(ONLY_LOCAL)];
  const preview = await previewRestore(name);
  const { steps, notes, assurance, fingerprint } = preview;
  if (steps.length === 0) {
    return [subject(preview), h("p", "card", "Nothing has changed since this checkpoint.")];
  }

  const form = passphraseForm("Restore", async (passphrase) => {
    try {
      const report = reportView(name, await restore({ ...name, fingerprint, passphrase }));
      card.replaceWith(report);
      report.focus();
    } catch (error) {
      if (!isRefusal(error, "presentation-mismatch")) throw error;
      if (card.isConnected) showAgain(explain(error));
    }
  });
  const card = h(
    "div",
    "card stack",
    ...steps.map(stepView),
    hiddenFiles(notes),
    note(assurance),
    form,
  );
  return [subject(preview), card];
}

/** @param {HTMLElement} view @param {Name} name @param {string} why Why it is shown again, if it is. */
function showRestore(view, name, why = "") {
  const problem = h("p", { className: "problem", role: "alert" });
  const form = loading("Comparing…", async () => {
    const parts = await restoreForm(name, (why) => showRestore(view, name, why));
    if (why) fill(problem, why);
    return parts;
  });
  // It has been read by the time that the person tries again.
  form.addEventListener("submit", () => fill(problem));
  const back = { href: addressOf(name), label: "Changes" };
  openScreen(view, back, "Restore a checkpoint", problem, form);
}

/**
 * Shows the screen at `#runs/PROJECT`, `#runs/PROJECT/CHECKPOINT` or `…/restore`.
 * @param {HTMLElement} view
 * @param {string} project
 * @param {string | undefined} checkpoint
 * @param {string | undefined} action
 */
export function showCheckpoints(view, project, checkpoint, action) {
  if (checkpoint === undefined) {
    const list = loading("Reading…", () => checkpointList(project));
    return openScreen(view, { href: "#runs", label: "Runs" }, "Checkpoints", list);
  }
  const name = { project, checkpoint };
  if (action === "restore") return showRestore(view, name);
  const back = { href: `#runs/${project}`, label: "Checkpoints" };
  const list = loading("Comparing…", () => changeList(name));
  return openScreen(view, back, "Changes since a checkpoint", list);
}

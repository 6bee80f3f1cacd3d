// The Runs section: each run in force with its sites and terms, and the projects with checkpoints.

import { ask, endpoint, isLocal } from "./api.js";
import { listProjects, savedAt, showCheckpoints } from "./checkpoints.js";
import { confirmButton } from "./confirm.js";
import { button, count, fill, h, note, notify, redraw } from "./dom.js";
import { pathView } from "./labels.js";
import { addressParts, linkButton } from "./subpage.js";

/**
 * @import { Project } from "./checkpoints.js"
 * @typedef {{site: string, status: string, detail: string, grants: string[]}} Site
 * @typedef {{id: string, actor: string, program: string, project: string, project_id: string,
 *   session: string | null, time_left: string, terms: [string, string][], sites: Site[],
 *   other_sites: number}} Run
 */

/** @type {import("./api.js").Endpoint<{}, Run[]>} */
const listRuns = endpoint("runs");

/** Listing the projects reads a file for each checkpoint, so it is done less often than the rest. */
const PROJECTS_EVERY_MS = 2000;
const FIRST_SITES = 8;
const IF_PAGE_STOPS = " If this page stops with it, run “countersign web” to see its checkpoints.";

/** @type {Record<string, string>} */
const TINTS = { waiting: "asked", signed: "approved", "not granted": "" };

const [cards, noRun, projectList] = [h("div", "stack"), h("div", ""), h("div", "stack")];
const overview = h("div", "sheet", h("h1", "", "Runs"), noRun, cards, projectList);
const subpage = h("div", "sheet");

/**
 * The card of each run, which is kept so that a poll leaves what is open as it is.
 * @type {Map<string, {element: HTMLElement, update: (run: Run) => void}>}
 */
const shown = new Map();
let projectsRead = 0;

/** @param {Run} run @param {Site} site */
function siteRow(run, { site, status, detail, grants }) {
  const about = { id: `revoke-${run.id}-${site}`, label: "Revoke", name: site };
  async function revoke() {
    for (const id of grants) await ask("revoke", { id });
    notify(`Revoked ${site}. Its open connections are closed.`, true);
  }
  return h(
    "li",
    "",
    h("span", `chip ${TINTS[status] ?? status}`, status),
    h("div", "", h("p", "raw", site), h("p", "facts", detail)),
    grants.length > 0 && confirmButton(about, revoke),
    status === "waiting" && h("a", { className: "button", href: "#requests" }, "Decide"),
  );
}

/** @param {Run} first */
function runCard(first) {
  const { id, actor, program, project, project_id: projectId, session, terms } = first;
  const [facts, sites] = [h("p", "facts"), h("div", "")];
  const name = `of ${program} in ${project}`;
  let [latest, showsAll] = [first, false];

  const end = confirmButton({ id: `end-${id}`, label: "End run", name }, async () => {
    await ask("revoke", { id });
    notify(`Ended the run ${name}.${isLocal ? IF_PAGE_STOPS : ""}`, true);
  });

  function toggleAll() {
    showsAll = !showsAll;
    update(latest);
  }

  /** @param {Run} run */
  function update(run) {
    latest = run;
    const text = [`as ${actor}`, `${run.time_left} left`, `session ${session}`, id].join(" · ");
    redraw(facts, text, () => [text]);
    const listed = showsAll ? run.sites : run.sites.slice(0, FIRST_SITES);
    const toggle = showsAll ? "Show fewer" : `Show all ${run.sites.length}`;
    redraw(sites, [listed, toggle, run.other_sites], () => [
      listed.length === 0 && note("It has no site. A connection to one will ask you first."),
      listed.length > 0 && h("ul", "rows labelled sites", ...listed.map((it) => siteRow(run, it))),
      run.sites.length > FIRST_SITES &&
        Object.assign(button(toggle, "link more", toggleAll), { id: `sites-${id}` }),
      run.other_sites > 0 &&
        note(`It has tried ${count(run.other_sites, "other site")} too. History has those.`),
    ]);
  }

  const term = (/** @type {[string, string]} */ [label, text]) =>
    h("div", "", h("dt", "", label), h("dd", "raw", text));
  const title = h("h2", "", h("code", "", program), " in ", pathView(project));
  const checkpoints = linkButton(`#runs/${projectId}`, "Checkpoints", `Checkpoints of ${project}`);
  const element = h(
    "article",
    "card run",
    h("div", "titled", h("div", "", title, facts), h("div", "actions", checkpoints, end)),
    h("div", "", h("h3", "", "Sites"), sites),
    h(
      "details",
      { open: shown.size === 0 },
      h("summary", "", "The terms that you signed"),
      h("dl", "boxed", ...terms.map(term)),
    ),
  );
  return { element, update };
}

/** @param {Run[]} all */
function showRuns(all) {
  for (const [id, { element }] of shown) {
    if (all.some((run) => run.id === id)) continue;
    element.remove();
    shown.delete(id);
  }
  for (const run of all) {
    const card = shown.get(run.id) ?? runCard(run);
    if (!shown.has(run.id)) cards.append(card.element);
    shown.set(run.id, card);
    card.update(run);
  }
  const advice = "No run is in force. `countersign run -- claude` starts one in a sandbox.";
  redraw(noRun, all.length, () => [all.length === 0 && note(advice)]);
}

/** @param {Project} project */
function projectRow({ id, folder, checkpoints }) {
  const newest = checkpoints[0] ? ` · last saved ${savedAt(checkpoints[0])}` : "";
  const facts = h("p", "facts", count(checkpoints.length, "checkpoint") + newest);
  const open = linkButton(`#runs/${id}`, "Checkpoints", `Checkpoints of ${folder}`);
  return h("li", "", h("div", "", h("p", "", pathView(folder)), facts), open);
}

/** @param {Project[]} projects */
function showProjects(projects) {
  redraw(projectList, projects, () => [
    projects.length > 0 && h("h2", "", "Projects whose run has ended"),
    projects.length > 0 && h("ul", "card rows with-action", ...projects.map(projectRow)),
  ]);
}

/** @type {import("./main.js").Section} */
export const runs = {
  id: "runs",
  title: "Runs",
  view: h("section", "", overview, subpage),
  enter() {
    const [project, checkpoint, action] = addressParts();
    overview.hidden = project !== undefined;
    projectsRead = 0;
    fill(subpage).hidden = project === undefined;
    if (project !== undefined) showCheckpoints(subpage, project, checkpoint, action);
  },
  async refresh() {
    if (overview.hidden) return;
    const all = await listRuns({});
    const hasChanged = all.length !== shown.size || all.some((run) => !shown.has(run.id));
    if (hasChanged) projectsRead = 0;
    showRuns(all);
    if (Date.now() - projectsRead < PROJECTS_EVERY_MS) return;
    const projects = await listProjects({});
    projectsRead = Date.now();
    showProjects(projects.filter(({ id }) => all.every((run) => run.project_id !== id)));
  },
  clear() {
    showRuns([]);
    showProjects([]);
    fill(subpage);
  },
};

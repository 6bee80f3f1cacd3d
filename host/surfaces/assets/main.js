// Signs in, switches between sections, and keeps the visible one up to date.

import { ask, explain, hasToken, isRefusal, poll, storeToken } from "./api.js";
import { byId, count, fill, h, redraw, withCode } from "./dom.js";
import { grants } from "./grants.js";
import { history } from "./history.js";
import { requests } from "./requests.js";
import { runs } from "./runs.js";
import { servers } from "./servers.js";
import { sets } from "./sets.js";
import { settings } from "./settings.js";
import { showPairing, showSignIn } from "./sign-in.js";

/** @import { Queue } from "./api.js" */

/**
 * @typedef {object} Section
 * @property {string} id It is shown at `#id`, `#id/…` and `#id?…`.
 * @property {string} title
 * @property {HTMLElement} view
 * @property {(queue: Queue) => Promise<unknown>} refresh Called at each poll while it is in view.
 *   What it throws is shown in the banner, and the next poll tries again.
 * @property {() => void} clear Drops all that it shows, when the person is signed out.
 * @property {() => void} [enter] Called when it comes into view, or its address changes.
 * @property {(queue: Queue) => number} [badge] The number on its tab.
 */

/** @type {Section[]} */
const SECTIONS = [requests, runs, grants, servers, sets, history, settings];

const POLL_MS = 500;
const MAX_RETRY_MS = 4000;

/** The section in view. There is none until the page is signed in. @type {Section | undefined} */
let current;
/** The refreshes under way. @type {Map<Section, Promise<unknown>>} */
const refreshing = new Map();
let polls = 0;
let failures = 0;
let timer = 0;

const tabs = SECTIONS.map((section) => {
  const badge = h("span", { className: "badge", hidden: true });
  const link = h("a", { href: `#${section.id}` }, section.title, " ", badge);
  byId("tabs").append(link);
  byId("notice").before(Object.assign(section.view, { id: section.id, hidden: true }));
  return { section, link, badge };
});

/** @param {Section | undefined} shown */
function show(shown) {
  current = shown;
  byId("sign-in").hidden = shown !== undefined;
  byId("tabs").hidden = byId("account").hidden = shown === undefined;
  for (const { section, link } of tabs) {
    section.view.hidden = section !== shown;
    link.ariaCurrent = section === shown ? "page" : null;
  }
}

/** Shows how much waits, on the tabs and in the title. @param {Queue} [queue] */
function showCounts(queue) {
  for (const { section, badge } of tabs) {
    const number = (queue && section.badge?.(queue)) ?? 0;
    fill(badge, String(number)).hidden = number === 0;
  }
  const waiting = queue ? queue.waiting.length + queue.waiting_sets : 0;
  document.title = waiting > 0 ? `(${waiting}) Countersign` : "Countersign";
}

/** @param {string} text */
function warn(text) {
  redraw(byId("banner"), text, () => (text ? withCode(text) : []));
}

/** @param {Queue} queue */
function warning({ paused, unknown_outcomes }) {
  if (paused) return "Every call is paused. `countersign resume` lifts that.";
  if (unknown_outcomes === 0) return "";
  return `${count(unknown_outcomes, "write")} ended as outcome-unknown. See \`countersign status\`.`;
}

/** Joins the section's refresh if one is under way. @param {Section} section @param {Queue} queue */
function refreshOnce(section, queue) {
  const work =
    refreshing.get(section) ??
    section.refresh(queue).finally(() => {
      refreshing.delete(section);
      // An answer that comes after signing out must not stay in the page.
      if (!current) section.clear();
    });
  refreshing.set(section, work);
  return work;
}

async function refresh() {
  clearTimeout(timer);
  const [section, thisPoll] = [current, ++polls];
  if (!section) return;
  try {
    const queue = await poll();
    if (thisPoll !== polls) return;
    showCounts(queue);
    fill(byId("mode"), `${new Map(queue.settings).get("mode")} mode`);
    // A slow section must not hold up the counts, by which the person knows that something waits.
    const patience = new Promise((resolve) => setTimeout(resolve, MAX_RETRY_MS));
    await Promise.race([refreshOnce(section, queue), patience]);
    if (thisPoll !== polls) return;
    failures = 0;
    warn(warning(queue));
  } catch (error) {
    if (thisPoll !== polls) return;
    if (isRefusal(error, "not-signed-in")) return leave(explain(error));
    failures += 1;
    // A single lost poll is not worth moving the page for.
    if (failures > 1 || !isRefusal(error, "unreachable")) warn(`${explain(error)} Trying again…`);
  }
  timer = window.setTimeout(refresh, Math.min(POLL_MS * Math.max(failures, 1), MAX_RETRY_MS));
}

function enter() {
  const [id] = location.hash.slice(1).split(/[/?]/);
  show(SECTIONS.find((section) => section.id === id) ?? requests);
  current?.enter?.();
  refresh();
}

function hideContent() {
  show(undefined);
  polls += 1;
  for (const section of SECTIONS) section.clear();
  showCounts();
  fill(byId("notice"));
  warn("");
}

function leave(problem = "") {
  storeToken(null);
  hideContent();
  showSignIn(enter, problem);
}

function signOut() {
  // The tab forgets its token whether or not the host can be told.
  ask("sign-out").catch(() => {});
  leave();
}

async function start() {
  const fragment = new URLSearchParams(location.hash.includes("?") ? "" : location.hash.slice(1));
  const [token, pairing] = [fragment.get("token"), fragment.get("pair")];
  if (token || pairing) window.history.replaceState(null, "", "/");
  try {
    if (pairing) {
      hideContent();
      return await showPairing(pairing, enter);
    }
    if (token) storeToken((await ask("link", { token })).token);
  } catch (error) {
    // A tab that is signed in has no need of the link.
    if (pairing || !hasToken()) return leave(explain(error));
  }
  if (hasToken()) enter();
  else leave();
}

byId("sign-out").addEventListener("click", signOut);
window.addEventListener("hashchange", start);
document.addEventListener("visibilitychange", refresh);
start();

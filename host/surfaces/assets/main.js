// Signs in, switches between sections, and keeps the visible one up to date.

import { ask, explain, hasToken, isLocal, isRefusal, storeToken } from "./api.js";
import { byId, count, fill, redraw, withCode } from "./dom.js";
import { showPairing, showSignIn } from "./sign-in.js";
import { clearQueue, pauseInput, showQueue } from "./queue.js";
import { showGrants, showHistory, showSettings } from "./records.js";
import { closeReview, showSets } from "./sets.js";

const REFRESH_MS = 500;
const SECTIONS = ["requests", "grants", "sets", "history", "settings"];

let section = "sign-in";
let refreshes = 0;
let timer = 0;

/** @param {string} name */
function show(name) {
  section = name;
  for (const id of ["sign-in", ...SECTIONS]) byId(id).hidden = id !== name;
  byId("tabs").hidden = byId("mode").hidden = name === "sign-in";
  for (const tab of byId("tabs").querySelectorAll("a")) {
    tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  }
}

/** @param {string} text */
function warn(text) {
  redraw(byId("banner"), text, () => (text ? withCode(text) : []));
}

/** @param {import("./api.js").Queue} queue */
function warning({ paused, unknown_outcomes }) {
  if (paused) return "Every call is paused. `countersign resume` lifts that.";
  if (unknown_outcomes === 0) return "";
  return `${count(unknown_outcomes, "write")} ended as outcome-unknown. See \`countersign status\`.`;
}

async function refresh() {
  clearTimeout(timer);
  const current = ++refreshes;
  if (section === "sign-in") return;
  try {
    const queue = await ask("queue");
    if (current !== refreshes) return;
    showQueue(queue.waiting);
    showSettings(queue.settings);
    fill(byId("mode"), `${new Map(queue.settings).get("mode")} mode`);
    if (section === "grants") showGrants(await ask("grants"));
    fill(byId("set-count"), String(queue.waiting_sets)).hidden = queue.waiting_sets === 0;
    if (section === "sets") showSets(await ask("sets"));
    const isIdle = section === "requests" && queue.waiting.length === 0;
    if (section === "history" || isIdle) showHistory(await ask("history"));
    warn(warning(queue));
  } catch (error) {
    if (current !== refreshes) return;
    // Sign out if the host has stopped, so that another program on its port gets no passphrase.
    const hasStopped = isLocal && isRefusal(error, "unreachable");
    if (hasStopped || isRefusal(error, "not-signed-in")) signOut(explain(error));
    else warn(explain(error));
  }
  if (current === refreshes) timer = window.setTimeout(refresh, REFRESH_MS);
}

function enter() {
  show(SECTIONS.find((name) => location.hash === `#${name}`) ?? "requests");
  pauseInput();
  refresh();
}

function hideContent() {
  show("sign-in");
  refreshes += 1;
  clearQueue();
  closeReview();
  warn("");
}

function signOut(problem = "") {
  storeToken(null);
  hideContent();
  showSignIn(enter, problem);
}

async function start() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [token, pairing] = [fragment.get("token"), fragment.get("pair")];
  if (token || pairing) history.replaceState(null, "", "/");
  try {
    if (pairing) {
      hideContent();
      return await showPairing(pairing, enter);
    }
    if (token) storeToken((await ask("link", { token })).token);
  } catch (error) {
    // A tab that is signed in has no need of the link.
    if (pairing || !hasToken()) return signOut(explain(error));
  }
  if (hasToken()) enter();
  else signOut();
}

window.addEventListener("hashchange", start);
document.addEventListener("visibilitychange", refresh);
start();

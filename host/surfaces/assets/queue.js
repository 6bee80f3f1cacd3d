// The waiting requests, the one that is open, and the keys that move between them.

import { ask, explain, isRefusal } from "./api.js";
import { showActivity } from "./chart.js";
import { ENDED, decisionView } from "./decision.js";
import { detailView } from "./detail.js";
import { byId, fill, h, redraw, notify } from "./dom.js";
import { chip } from "./labels.js";

/** @import { Listed } from "./api.js" */

/** Input that comes this soon after a request is shown was meant for whatever was there before. */
const SETTLE_MS = 500;

const stage = byId("request");
/** @type {Listed[]} */
let waiting = [];
/** @type {string | undefined} */
let shown;
/** Requests that were decided on this page. A poll that is still in flight may list them. */
const ended = new Set();
let openings = 0;
let settling = 0;

function pauseInput() {
  stage.classList.add("settling");
  clearTimeout(settling);
  settling = window.setTimeout(() => stage.classList.remove("settling"), SETTLE_MS);
}

const isSettling = () => stage.classList.contains("settling");
const isBusy = () => stage.querySelector("[aria-busy]") !== null;

/** @param {Listed} listed */
function item({ id, capability, actor, resource }) {
  const colon = capability.indexOf(":");
  const tool = capability.slice(colon + 1);
  const path = resource ?? tool;
  const nameAt = path.lastIndexOf("/", path.length - 2) + 1;
  return h(
    "li",
    "",
    h(
      "button",
      { id, ariaCurrent: String(id === shown), onclick: () => isBusy() || open(id) },
      h("strong", "", path.slice(nameAt)),
      h("span", "chips", ...capability.slice(0, colon).split("+").map(chip)),
      h("span", "quiet", `${actor} · ${resource === null ? "no named resource" : tool}`),
      nameAt > 0 && h("span", "quiet folder", h("bdi", "", path.slice(0, nameAt))),
    ),
  );
}

function draw() {
  redraw(byId("queue"), [waiting, shown], () => waiting.map(item));
  byId("waiting").hidden = waiting.length === 0;
  byId("idle").hidden = waiting.length > 0;
}

/** @param {string} id */
function end(id) {
  ended.add(id);
  if (shown === id) close();
  showQueue(waiting);
}

function close() {
  shown = undefined;
  openings += 1;
  fill(stage);
}

/**
 * @param {string} id
 * @param {boolean} unasked Whether it is merely the next in line.
 * @param {string} [category] To show it as it would be with its tool in this category.
 */
async function open(id, unasked = false, category) {
  close();
  shown = id;
  const opening = openings;
  draw();
  try {
    const detail = await ask("open", { id, category });
    if (opening !== openings) return;
    const decision = decisionView(detail, {
      ended(text, good) {
        notify(text, good);
        end(id);
      },
      again(text) {
        notify(text);
        return open(id, false, category);
      },
      showAs: (chosen) => isBusy() || open(id, false, chosen),
    });
    fill(stage, detailView(detail.presentation), decision);
    pauseInput();
    window.scrollTo(0, 0);
  } catch (error) {
    if (opening !== openings) return;
    if (!isRefusal(error, ...ENDED)) {
      fill(stage, h("p", "card problem", `${explain(error)} Choose the request to try again.`));
      return;
    }
    const wasInView = !unasked && !byId("requests").hidden;
    if (wasInView) notify(`${id}: ${explain(error)}`, isRefusal(error, "approval-not-pending"));
    end(id);
  }
}

/** A new request never takes the place of the one that is open. @param {Listed[]} now */
function showQueue(now) {
  waiting = now.filter(({ id }) => !ended.has(id));
  draw();
  if (isBusy()) return;
  if (shown === undefined) {
    if (waiting[0]) open(waiting[0].id, true);
  } else if (stage.hasChildNodes() && !waiting.some(({ id }) => id === shown)) {
    // Open it again, so that the host reports how it ended.
    open(shown);
  }
}

function clearQueue() {
  close();
  showQueue([]);
}

/** @type {import("./main.js").Section} */
export const requests = {
  id: "requests",
  title: "Requests",
  view: byId("requests"),
  enter: pauseInput,
  async refresh(queue) {
    showQueue(queue.waiting);
    if (waiting.length === 0) await showActivity(byId("idle-chart"));
  },
  badge: (queue) => queue.waiting.length,
  clear: clearQueue,
};

/** @param {Event} event */
function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

stage.addEventListener("click", (event) => isSettling() && ignore(event), { capture: true });

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (byId("requests").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = target instanceof HTMLInputElement && target.type !== "radio";
  if (!isTyping && (key === "j" || key === "k")) {
    const next = waiting[waiting.findIndex(({ id }) => id === shown) + (key === "j" ? 1 : -1)];
    if (next && !isBusy()) open(next.id);
  } else if (isSettling() && (key.length === 1 || key === "Enter")) {
    // Extend the pause while keys keep coming, because they may be the rest of a passphrase.
    pauseInput();
    ignore(event);
  } else if (!isTyping && /^[1-4]$/.test(key)) {
    event.preventDefault();
    const scope = stage.querySelectorAll("[name=scope]")[Number(key) - 1];
    if (!(scope instanceof HTMLElement)) return;
    scope.click();
    const next = stage.querySelector(".signing :is(button, input)");
    if (next instanceof HTMLElement) next.focus();
  }
});

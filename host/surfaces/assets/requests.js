// The Requests section: the queue, beside either one request or all the selected ones.

import { ask, explain, hasEnded, isRefusal } from "./api.js";
import { batchView, leftOutItem } from "./batch.js";
import { showActivity } from "./chart.js";
import { decisionView } from "./decision.js";
import { detailView } from "./detail.js";
import { button, count, fill, h, note, notify, redraw, sentence, withCode } from "./dom.js";
import { listen } from "./input.js";
import { queueView } from "./queue.js";
import { Selection } from "./selection.js";

/**
 * @import { Listed, Outcome } from "./api.js"
 * @import { Decision } from "./decision.js"
 * @import { LeftOut } from "./selection.js"
 */

/** @type {Listed[]} */
let waiting = [];
/** Requests that were decided on this page. A poll that is still in flight may list them. */
const ended = new Set();
/** The request that is marked in the queue. @type {string | undefined} */
let current;
/** The last request whose box was clicked, from which Shift selects a range. */
let anchor = "";
/** The form in view. There is none while a request is being opened. @type {Decision | undefined} */
let decision;
/** Opens the current request again, after that failed. @type {(() => void) | undefined} */
let retry;
let openings = 0;
/** @type {Promise<unknown> | undefined} */
let charting;

const selection = new Selection(selectionChanged);
const batch = batchView(selection, decided);
const queue = queueView({ open: goTo, toggle, toggleAll, review });

const stage = h("div", { id: "request" });
const reviewTitle = h("h1", "");
const reviewed = h("div", "review", reviewTitle, selection.cards);
const outcome = h("div", { id: "outcome", role: "status" });
const activity = h("div", "");
const idle = h(
  "section",
  { id: "idle", className: "sheet", hidden: true },
  h("h1", "", "Nothing is waiting"),
  note("A request appears here as soon as an agent makes one."),
  activity,
);
const view = h("div", "", outcome, queue.view, stage, idle);

const shortcuts = {
  j: () => step(1),
  k: () => step(-1),
  x: () => current && toggle(current),
  a: toggleAll,
};
const input = listen(view, stage, shortcuts, () => isBusy() || decision?.unchoose());

stage.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.name === "scope") revealRequest();
});

const isBusy = () => decision?.isBusy() ?? false;
const isReviewing = () => decision === batch;
const isSelected = (/** @type {string} */ id) => selection.get(id) !== undefined;
const waitingIds = () => waiting.map(({ id }) => id);

function draw() {
  queue.draw(waiting, { current, isSelected, isReviewing: isReviewing() });
  idle.hidden = waiting.length > 0 || isReviewing();
}

/** On a phone the queue is above the request, and would leave it hidden behind the form. */
function revealRequest() {
  const request = stage.firstElementChild;
  const { top = 0 } = request?.getBoundingClientRect() ?? {};
  const { bottom, height } = queue.view.getBoundingClientRect();
  if (height > 0 && top >= bottom && top > 0) request?.scrollIntoView();
}

function close() {
  if (isReviewing()) batch.unchoose();
  current = decision = retry = undefined;
  openings += 1;
  fill(stage).ariaBusy = null;
}

/** @param {string} id */
function end(id) {
  ended.add(id);
  if (current === id && !isReviewing()) close();
  showQueue(waiting);
}

/**
 * @param {string} id
 * @param {boolean} unasked Whether it is merely the next in line.
 * @param {string} [category] To show it as it would be with its tool in this category.
 */
async function open(id, unasked = false, category) {
  if (!retry || current !== id) close();
  [current, retry] = [id, undefined];
  const opening = ++openings;
  stage.ariaBusy = "true";
  draw();
  try {
    const detail = await ask("open", { id, category });
    if (opening !== openings) return;
    decision = decisionView(detail, {
      ended(text, good) {
        if (opening !== openings) return;
        notify(text, good);
        close();
        end(id);
      },
      again(text) {
        notify(text);
        return open(id, false, category);
      },
      showAs: (chosen) => isBusy() || open(id, false, chosen),
    });
    decision.update(waitingIds());
    fill(stage, detailView(detail.presentation), decision.panel);
    input.pause();
    window.scrollTo(0, 0);
  } catch (error) {
    if (opening !== openings) return;
    if (!hasEnded(error)) {
      fill(stage, h("p", "card problem", ...withCode(`${explain(error)} Trying again…`)));
      retry = () => open(id, unasked, category);
      return;
    }
    const wasInView = !unasked && !view.hidden;
    if (wasInView) notify(`${id}: ${explain(error)}`, isRefusal(error, "approval-not-pending"));
    end(id);
  } finally {
    if (opening === openings) stage.ariaBusy = null;
  }
}

function review() {
  if (isReviewing() || isBusy()) return;
  const marked = current;
  close();
  [current, decision] = [marked, batch];
  batch.unchoose();
  batch.update(waitingIds());
  fill(stage, reviewed, batch.panel);
  input.pause();
  window.scrollTo(0, 0);
  draw();
}

/** @param {string} id */
function goTo(id) {
  if (isBusy()) return;
  const entry = selection.get(id);
  if (entry) {
    review();
    current = id;
    draw();
    entry.card.scrollIntoView();
  } else open(id).then(revealRequest);
}

/** @param {number} by */
function step(by) {
  const next = waiting[waiting.findIndex(({ id }) => id === current) + by];
  if (!next) return;
  document.getElementById(next.id)?.scrollIntoView({ block: "nearest" });
  goTo(next.id);
}

/** @param {Listed[]} requests */
function select(requests) {
  if (requests.length === 0) return draw();
  fill(outcome);
  selection.add(requests);
  review();
}

/** @param {string} id @param {boolean} isRange Whether to take all since the last one clicked. */
function toggle(id, isRange = false) {
  if (isBusy()) return draw();
  const [to, last] = [waitingIds().indexOf(id), waitingIds().indexOf(anchor)];
  const from = isRange && last >= 0 ? last : to;
  anchor = id;
  if (isSelected(id)) return selection.remove([id]);
  const range = waiting.slice(Math.min(from, to), Math.max(from, to) + 1);
  select(range.filter((listed) => listed.id === id || !listed.each_time));
}

/** A share, or anything else that is signed each time, is selected only by its own box. */
function toggleAll() {
  if (isBusy()) return draw();
  const rest = waiting.filter(({ id, each_time }) => !each_time && !isSelected(id));
  if (rest.length > 0) select(rest);
  else selection.clear();
}

/** @param {boolean} hasGrown Whether there is more to read than before. */
function selectionChanged(hasGrown) {
  if (hasGrown && isReviewing()) {
    // A scope was chosen for the requests that were in view, and not for this one.
    batch.unchoose();
    input.pause();
  }
  fill(reviewTitle, `Review ${count(selection.size, "request")}`);
  batch.redraw();
  if (selection.size > 0) return draw();
  const leftOut = selection.leftOut.splice(0);
  if (leftOut.length > 0) showOutcome("Nothing was signed.", leftOut);
  if (isReviewing()) {
    if (leftOut.length > 0) input.interrupt();
    close();
  }
  showQueue(waiting);
}

/**
 * Lists the requests that were left out. Unlike a notice, the list stays until it is closed.
 * @param {string} summary @param {LeftOut[]} leftOut
 */
function showOutcome(summary, leftOut) {
  const title = `${summary} ${count(leftOut.length, "request")} left out:`;
  const close = button("Close", "link", () => fill(outcome));
  const list = h("ul", "", ...leftOut.map(leftOutItem));
  fill(outcome, h("div", "card consequences", h("p", "", h("b", "", title), close), list));
  window.scrollTo(0, 0);
}

/** @param {string} verb @param {Outcome[]} outcomes */
function decided(verb, outcomes) {
  const leftOut = selection.leftOut.splice(0);
  const failures = [];
  let done = 0;
  for (const { id, result, detail } of outcomes) {
    const listed = selection.get(id)?.listed;
    if (!listed) continue;
    if (result === "left-out") leftOut.push({ listed, why: sentence(detail ?? "") });
    else {
      ended.add(id);
      done += 1;
      if (detail) failures.push(`The grant of ${id} was not stored: ${sentence(detail)}`);
    }
  }
  if (done + leftOut.length === 0) return;
  const summary = [`${verb} ${count(done, "request")}.`, ...failures].join(" ");
  if (leftOut.length > 0) showOutcome(summary, leftOut);
  else notify(summary, failures.length === 0);
  selection.remove(outcomes.map(({ id }) => id));
}

/** Redraws the queue. A new request never replaces the open one. @param {Listed[]} now */
function showQueue(now) {
  waiting = now.filter(({ id }) => !ended.has(id));
  draw();
  if (isBusy()) return;
  selection.update(waitingIds());
  decision?.update(waitingIds());
  if (isReviewing()) return;
  if (current === undefined) {
    if (selection.size > 0) review();
    else if (waiting[0]) open(waiting[0].id, true);
  } else if (retry) {
    retry();
  } else if (decision && !waitingIds().includes(current)) {
    input.interrupt();
    // Open it again, so that the host reports how it ended.
    open(current);
  }
}

/** The chart can be slow or fail, and a new request must not wait for it. The next poll retries. */
function chartActivity() {
  charting ??= showActivity(activity)
    .catch(() => {})
    .finally(() => (charting = undefined));
}

/** @type {import("./main.js").Section} */
export const requests = {
  id: "requests",
  title: "Requests",
  view,
  enter: input.pause,
  async refresh(polled) {
    showQueue(polled.waiting);
    if (waiting.length === 0) chartActivity();
  },
  badge: (polled) => polled.waiting.length,
  clear() {
    waiting = [];
    close();
    selection.clear();
    fill(outcome);
    redraw(activity, null, () => []);
  },
};

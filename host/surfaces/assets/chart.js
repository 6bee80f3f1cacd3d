// The chart of calls in the last day.

import { ask } from "./api.js";
import { count, h, redraw } from "./dom.js";

/** @import { Hour } from "./api.js" */

const OUTCOMES = /** @type {const} */ (["allowed", "asked", "refused"]);

/** @param {number} time @param {"short" | "medium"} timeStyle */
export const clock = (time, timeStyle) => new Date(time).toLocaleTimeString([], { timeStyle });

/** @param {Hour[]} hours */
function chart(hours) {
  const most = Math.max(...hours.map((hour) => hour.allowed + hour.asked + hour.refused));
  /** @param {Hour} hour */
  const words = (hour) =>
    `${clock(hour.start, "short")}: ${OUTCOMES.map((kind) => `${hour[kind]} ${kind}`).join(", ")}`;
  /** @param {Hour} hour */
  const bar = (hour) => {
    const parts = OUTCOMES.filter((kind) => hour[kind] > 0).map((kind) => {
      const part = h("span", kind);
      part.style.height = `${(100 * hour[kind]) / most}%`;
      return part;
    });
    return h("div", { title: words(hour) }, ...parts);
  };
  const totals = OUTCOMES.map((kind) => {
    const total = hours.reduce((sum, hour) => sum + hour[kind], 0);
    return h("span", `key ${kind}`, h("b", "", total.toLocaleString("en")), ` ${kind}`);
  });
  const busy = hours.filter((hour) => OUTCOMES.some((kind) => hour[kind] > 0));
  const ariaLabel = busy.map(words).join("; ") || "No calls";
  const ticks = hours.filter((_, index) => index % 6 === 0);
  return h(
    "figure",
    "card chart",
    h("figcaption", "", h("strong", "", "Calls in the last 24 hours"), ...totals),
    h("p", "facts", most > 0 ? `Busiest hour: ${count(most, "call")}` : "No calls"),
    h("div", { className: "bars", role: "img", ariaLabel }, ...hours.map(bar)),
    h("div", "ticks", ...ticks.map((hour) => h("span", "", clock(hour.start, "short")))),
  );
}

/**
 * Brings the chart in `parent` up to date, and returns the number of the newest audit entry.
 * @param {Element} parent
 */
export async function showActivity(parent) {
  const { hours, newest } = await ask("history");
  redraw(parent, hours, () => [chart(hours)]);
  return newest;
}

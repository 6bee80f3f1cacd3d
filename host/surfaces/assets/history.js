// The History section.

import { ask } from "./api.js";
import { chart, clock } from "./chart.js";
import { h, note, redraw } from "./dom.js";

/** @import { HistoryEntry } from "./api.js" */

const view = h("section", "sheet");

/** @param {HistoryEntry} entry */
function historyRow({ time, kind, outcome, reason, actor, summary }) {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  const day = isToday ? "" : `${new Date(time).toLocaleDateString([], { dateStyle: "medium" })} `;
  const what = [actor, outcome && kind, reason].filter(Boolean).join(" · ");
  return h(
    "li",
    "",
    h("span", "facts", day + clock(time, "medium")),
    h("span", `chip ${outcome ?? ""}`, outcome ?? kind),
    h("div", "", h("p", "raw", summary), what !== "" && h("p", "facts", what)),
  );
}

/** @type {import("./main.js").Section} */
export const history = {
  id: "history",
  title: "History",
  view,
  async refresh() {
    const { hours, entries } = await ask("history");
    redraw(view, [hours, entries], () => [
      h("h1", "", "History"),
      note("The newest entries of the audit log. `countersign audit list` has them all."),
      chart(hours),
      h("ol", "card rows history", ...entries.map(historyRow)),
    ]);
  },
  clear: () => redraw(view, null, () => []),
};

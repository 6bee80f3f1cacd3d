// The Servers section: each server with its unknown tools, and the way to classify them.

import { endpoint, isLocal } from "./api.js";
import { fill, h, note, redraw, withCode } from "./dom.js";
import { classifyScreen } from "./server-tools.js";
import { addressParts, linkButton, loading, openScreen } from "./subpage.js";

/**
 * @typedef {{name: string, program: string, tools: string, can_be_classified: boolean,
 *   needs_attention: boolean}} Server
 */

/** @type {import("./api.js").Endpoint<{}, Server[]>} */
const listServers = endpoint("servers");

const [list, subpage] = [h("div", "sheet"), h("div", "sheet")];

/** The server whose screen is built. It is kept, with its corrections, during a visit to another section. */
let opened = "";

/** @param {Server} server */
function serverRow({ name, program, tools, can_be_classified, needs_attention }) {
  const label = isLocal ? "Classify" : "Tools";
  const open = linkButton(`#servers/${encodeURIComponent(name)}`, label, `${label}: ${name}`);
  const state = h("span", needs_attention ? "chip asked" : "quiet", ...withCode(tools));
  return h(
    "li",
    "",
    h("div", "", h("p", "", h("b", "", name), " ", state), h("p", "facts raw", program)),
    can_be_classified && open,
  );
}

function close() {
  opened = "";
  fill(subpage);
}

/** @type {import("./main.js").Section} */
export const servers = {
  id: "servers",
  title: "Servers",
  view: h("section", "", list, subpage),
  enter() {
    const [name] = addressParts();
    list.hidden = name !== undefined;
    subpage.hidden = name === undefined;
    if (name === undefined || name === opened) return;
    opened = name;
    const done = () => {
      close();
      location.hash = "#servers";
    };
    const screen = loading("Reading its tools…", () => classifyScreen(name, done));
    openScreen(subpage, { href: "#servers", label: "Servers" }, `Tools of ${name}`, screen);
  },
  async refresh() {
    if (list.hidden) return;
    const all = await listServers({});
    const about =
      "Every call of an unknown tool asks you. Classify a server's tools to say what each does.";
    redraw(list, all, () => [
      h("h1", "", "Servers"),
      note(all.length > 0 ? about : "No server has run yet. One appears once an agent starts it."),
      all.length > 0 && h("ul", "card rows with-action", ...all.map(serverRow)),
    ]);
  },
  clear() {
    close();
    redraw(list, null, () => []);
  },
};

// Short labels that several sections show: categories, paths and ages.

import { h, wrappable } from "./dom.js";

/** @param {string} text */
export const pathView = (text) => h("span", "raw", ...wrappable(text));

/** @param {string} category */
export const chip = (category) => h("span", `chip ${category}`, category);

/** "just now", "5m ago". It changes once a minute, so lists seldom redraw. @param {number} seconds */
export function age(seconds) {
  if (seconds < 60) return "just now";
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ago`;
  if (seconds < 86_400) return `${Math.floor(seconds / 3600)}h ago`;
  return `${Math.floor(seconds / 86_400)}d ago`;
}

/** Where a request comes from, and how long it has waited. @param {import("./api.js").Listed} listed */
export const originOf = (listed) =>
  `${listed.session.slice(0, "se_".length + 6)} · ${age(listed.age)}`;

// Short labels that several sections show: categories, paths and ages.

import { h } from "./dom.js";
import { MAX_CHARS } from "./shortened.js";

/** Lets a path wrap after its slashes. @param {string} text */
export function pathView(text) {
  const parts = text.length > MAX_CHARS ? [text] : text.split(/(?<=\/)/);
  return h("span", "raw", ...parts.flatMap((part) => [part, h("wbr", "")]));
}

/** @param {string} category */
export const chip = (category) => h("span", `chip ${category}`, category);

/** "just now", "5m ago". It changes once a minute, so lists seldom redraw. @param {number} seconds */
export function age(seconds) {
  if (seconds < 60) return "just now";
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ago`;
  if (seconds < 86_400) return `${Math.floor(seconds / 3600)}h ago`;
  return `${Math.floor(seconds / 86_400)}d ago`;
}

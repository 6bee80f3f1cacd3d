// Building the page. A string only ever becomes a text node, and the content security policy makes
// the browser refuse every way of parsing one as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties Or just its classes.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
  const given = typeof properties === "string" ? { className: properties } : properties;
  return fill(Object.assign(document.createElement(tag), given), ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((c) => c !== false && c !== null && c !== undefined));
  return parent;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} label @param {string} className @param {() => unknown} onclick */
export function button(label, className, onclick) {
  return h("button", { type: "button", className, onclick }, label);
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Draws only when the data has changed, and puts the keyboard's focus back where it was.
 * @param {Element} parent
 * @param {unknown} data
 * @param {() => Child[]} draw
 */
export function redraw(parent, data, draw) {
  const text = JSON.stringify(data);
  if (drawnFrom.get(parent) === text) return;
  drawnFrom.set(parent, text);
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  fill(parent, ...draw());
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

let fading = 0;

/** Shows a notice. A success fades, and any other stays until closed. @param {string} text */
export function notify(text, good = false) {
  const notice = byId("notice");
  const close = () => fill(notice);
  fill(notice, h("p", good ? "good" : "", h("span", "", text), button("Close", "link", close)));
  clearTimeout(fading);
  if (good) fading = window.setTimeout(close, 8000);
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}

/** Lets a path wrap after its slashes, if it has no more than a real one. @param {string} text */
export function wrappable(text) {
  const parts = text.split(/(?<=\/)/);
  return parts.length > 100 ? [text] : parts.flatMap((part) => [part, h("wbr", "")]);
}

/** Renders the host's text, with backticked parts as code. @param {string} text */
export function withCode(text) {
  return text
    .split("`")
    .map((part, index) => (index % 2 ? h("code", "", ...wrappable(part)) : part));
}

/** A line of explanation. @param {string} text */
export const note = (text) => h("p", "quiet", ...withCode(text));

/** "1 line", "2 lines". @param {number} number @param {string} noun */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// The bytes that a request sends or a plan writes.

/** @import { Content, Part, PlainPart } from "./types.js" */
import { checkKeys, string } from "./checks.js";
import { encode, toJson } from "./encoding.js";

/** In a step's `body`, or as a value in its `json`: this content, which the host encodes. */
export class Base64 {
  /** @param {PlainPart} content */
  constructor(content) {
    this.content = content;
  }
}

/** @param {Content} [content] */
export function parts(content = []) {
  return Array.isArray(content) ? content : [content];
}

/**
 * The value as JSON text, which is cut wherever it holds a `Base64`.
 * @param {unknown} value
 * @returns {Part[]}
 */
export function jsonParts(value) {
  /** @type {Part[]} */
  const joined = [];
  for (const piece of jsonPieces(value)) {
    const last = joined.at(-1);
    if (typeof piece !== "string" || typeof last !== "string") joined.push(piece);
    else joined[joined.length - 1] = last + piece;
  }
  return joined;
}

/**
 * @param {unknown} value
 * @returns {(string | Base64)[]}
 */
function jsonPieces(value) {
  if (value instanceof Base64) return ['"', value, '"'];
  if (typeof value !== "object" || value === null || "toJSON" in value) return [toJson(value)];
  if (Array.isArray(value)) {
    return ["[", ...value.flatMap((entry, index) => [index ? "," : "", ...jsonPieces(entry)]), "]"];
  }
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .flatMap(([name, member], index) => [index ? "," : "", toJson(name), ":", ...jsonPieces(member)]);
  return ["{", ...members, "}"];
}

/**
 * @param {Part} part
 * @returns {{tag: "bytes", val: Uint8Array} | {tag: "argument" | "file", val: string}}
 */
export function lowerPart(part) {
  if (typeof part === "string") return { tag: "bytes", val: encode(part) };
  if (part instanceof Uint8Array) return { tag: "bytes", val: part };
  if (part instanceof Base64) throw new TypeError("only a step's body can hold a `Base64`");
  checkKeys("a part of a body", part, ["argument", "file"]);
  if ("argument" in part) return { tag: "argument", val: string("argument", part.argument) };
  return { tag: "file", val: string("file", part.file) };
}

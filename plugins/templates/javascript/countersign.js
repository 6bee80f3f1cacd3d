// Write a Countersign categorizer in JavaScript. wit/plugin.wit says what each word means.

/// <reference path="host.d.ts" />
import { lookUp } from "countersign:plugin/path-facts@1.1.0";

/** @typedef {"read" | "create" | "update" | "delete" | "share" | "unknown"} Category */

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string[]} arguments Every top-level argument that is understood.
 * @property {Category[]} categories Every category that a call of it can have.
 */

/**
 * @typedef {object} Effect One thing that a call would do.
 * @property {Category} category
 * @property {string} [path] A local path, exactly as the agent typed it.
 * @property {string[]} [item] Anything else, from the widest name to the narrowest.
 * @property {boolean} [subtree] Whether it also covers everything beneath.
 * @property {string} [eachTime] The reason why every such call needs a signature.
 * @property {string} [argument] The JSON Pointer of the argument that holds `path`. The server is
 *   sent the judged path.
 * @property {boolean} [showsNames] Whether this read of a folder shows names, and no content.
 */

/**
 * @typedef {{string: string, boolean: boolean, integer: number, list: unknown[]}} Types
 * @typedef {{tag: "none"} | {tag: "path", val: string} | {tag: "item", val: string[]}} Operand
 * @typedef {{category: Category, operand: Operand, extent: string, eachTime?: string}} RawEffect
 * @typedef {{tool: string, arguments: string, settings: string, roots: string[], home?: string,
 *   workingDirectory: string}} RawCall
 */

/** The call is malformed or unsafe, and is refused without asking anyone. Say what to change. */
export class Invalid extends Error {}

/** @type {Record<keyof Types, [string, (value: unknown) => boolean]>} */
const TYPES = {
  string: ["a string", (value) => typeof value === "string"],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  // Past this, two ids can round to one number.
  integer: ["a whole number below 2^53", Number.isSafeInteger],
  list: ["a list", Array.isArray],
};

/**
 * The arguments or the settings. `null` counts as absent. A value of the wrong type is invalid,
 * never a default, because the server might make something else of it.
 */
export class Values {
  /** @param {string} json */
  constructor(json) {
    /** @type {Map<string, unknown>} */
    this.values = new Map(Object.entries(JSON.parse(json)));
  }

  /**
   * @template {keyof Types} T
   * @param {string} name
   * @param {T} type
   */
  optional(name, type) {
    const value = this.values.get(name) ?? undefined;
    const [expected, fits] = TYPES[type];
    if (value !== undefined && !fits(value)) throw new Invalid(`\`${name}\` must be ${expected}`);
    return /** @type {Types[T] | undefined} */ (value);
  }

  /**
   * @template {keyof Types} T
   * @param {string} name
   * @param {T} type
   * @returns {Types[T]}
   */
  required(name, type) {
    const value = this.optional(name, type);
    if (value === undefined) throw new Invalid(`\`${name}\` is missing; it must be ${TYPES[type][0]}`);
    return value;
  }
}

/** One tool call, and what is known about the server that would run it. */
export class Call {
  /** @param {RawCall} raw */
  constructor(raw) {
    this.tool = raw.tool;
    this.arguments = new Values(raw.arguments);
    this.settings = new Values(raw.settings);
    this.roots = raw.roots;
    this.home = raw.home;
    this.workingDirectory = raw.workingDirectory;
  }

  /**
   * What is at a path, or undefined outside the roots. A relative one starts at the first.
   * @param {string} path
   */
  kind(path) {
    const inHome = path === "~" || path.startsWith("~/");
    const base = inHome ? this.home : path.startsWith("/") ? "" : this.roots[0];
    if (base === undefined) return undefined;
    const names = [];
    for (const name of `${base}/${path.slice(inHome ? 1 : 0)}`.split("/")) {
      if (name === "..") names.pop();
      else if (name !== "" && name !== ".") names.push(name);
    }
    return lookUp(`/${names.join("/")}`, "exact")?.kind;
  }
}

/**
 * What the build looks for. Export it from plugin.js as `categorizer`.
 * @param {object} plugin
 * @param {(settings: Values) => Tool[]} plugin.tools
 * @param {(call: Call, earlier: Effect[]) => Effect[]} plugin.categorize
 */
export function defineCategorizer(plugin) {
  return {
    /** @param {string} settings */
    tools: (settings) =>
      answer(() => plugin.tools(new Values(settings)).map((tool) => ({ ...tool, extra: [] }))),
    /**
     * @param {RawCall} call
     * @param {RawEffect[]} earlier
     */
    categorize: (call, earlier) =>
      answer(() => plugin.categorize(new Call(call), earlier.map(lift)).map(lower)),
  };
}

/**
 * The sandbox has no console, so an exception is only seen if it becomes the answer.
 * @template T
 * @param {() => T} work
 */
function answer(work) {
  try {
    return work();
  } catch (error) {
    throw error instanceof Invalid
      ? { tag: "invalid", val: error.message }
      : { tag: "failed", val: String(error) };
  }
}

/**
 * @param {RawEffect} effect
 * @returns {Effect}
 */
function lift({ category, operand, extent, eachTime }) {
  const named = operand.tag === "none" ? {} : { [operand.tag]: operand.val };
  return { category, ...named, subtree: extent === "subtree", eachTime };
}

/** @param {Effect} effect */
function lower({ category, path, item, subtree, eachTime, argument, showsNames, ...rest }) {
  // A misspelt `eachTime` or `subtree` would otherwise make the call easier.
  const [stray] = Object.keys(rest);
  if (stray !== undefined) throw new TypeError(`an effect has no \`${stray}\``);
  if (path !== undefined && item !== undefined) {
    throw new TypeError("an effect takes a `path` or an `item`, not both");
  }
  /** @type {Operand} */
  let operand = { tag: "none" };
  if (path !== undefined) operand = { tag: "path", val: path };
  if (item !== undefined) operand = { tag: "item", val: item };
  const extra = Object.entries({ argument, shows: showsNames ? "names" : undefined })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name, JSON.stringify(value)]);
  return { category, operand, extent: subtree ? "subtree" : "itself", eachTime, extra };
}

// A tool call, and typed access to its arguments.

/** @import * as Host from "countersign:plugin/types@1.1.0" */
/** @import { Operand, Resource } from "./types.js" */
import { fromJson } from "./encoding.js";
import { Invalid } from "./errors.js";
import { join, lookUp } from "./paths.js";

/**
 * @typedef {{string: string, boolean: boolean, integer: number, list: unknown[],
 *   object: Record<string, unknown>}} Types
 */

/** @type {Record<keyof Types, [string, (value: unknown) => boolean]>} */
const TYPES = {
  string: ["a string", (value) => typeof value === "string"],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  // Past this, two ids can round to one number.
  integer: ["a whole number below 2^53", Number.isSafeInteger],
  list: ["a list", Array.isArray],
  object: ["an object", (value) => typeof value === "object" && !!value && !Array.isArray(value)],
};

/**
 * The arguments or the settings. `null` counts as absent. A value of the wrong type is invalid,
 * never a default, because the server might make something else of it.
 */
export class Values {
  /** @param {string} json */
  constructor(json) {
    /**
     * All of them, unchecked. A whole number past 2^53 is a BigInt.
     * @type {Map<string, unknown>}
     */
    this.values = new Map(Object.entries(fromJson(json)));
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

  /**
   * A required list in which each entry has this type.
   * @template {keyof Types} T
   * @param {string} name
   * @param {T} type
   */
  listOf(name, type) {
    const [expected, fits] = TYPES[type];
    const entries = this.required(name, "list");
    if (!entries.every(fits)) {
      throw new Invalid(`\`${name}\` must be a list in which each entry is ${expected}`);
    }
    return /** @type {Types[T][]} */ (entries);
  }

  /**
   * All the values, with these changed. A narrower answers with such arguments.
   * @param {Record<string, unknown>} changes
   */
  with(changes) {
    return { ...Object.fromEntries(this.values), ...changes };
  }
}

/**
 * @param {Host.Extra} extra
 * @returns {Record<string, any>}
 */
export function entriesOf(extra) {
  return Object.fromEntries(extra.map(([name, value]) => [name, fromJson(value)]));
}

/** One tool call, and what is known about the server that would run it. */
export class Call {
  /** @param {Host.Call} raw */
  constructor(raw) {
    const extra = entriesOf(raw.extra);
    this.tool = raw.tool;
    this.arguments = new Values(raw.arguments);
    this.settings = new Values(raw.settings);
    this.roots = raw.roots;
    this.home = raw.home ?? undefined;
    this.workingDirectory = raw.workingDirectory;
    /** For a planner: the JSON value that this plugin's preparer gave, if it ran. */
    this.prepared = extra.prepared;
    /**
     * For a preparer or a planner: the steps that ran when an identical call stopped half-way.
     * @type {string[]}
     */
    this.stepsDone = extra["steps-done"] ?? [];
    /**
     * The server's command line, with credentials masked. Empty if it is not a program.
     * @type {string[]}
     */
    this.command = extra.command ?? [];
    /**
     * The names of the environment variables that may be set for that program.
     * @type {string[]}
     */
    this.variables = extra.variables ?? [];
  }

  /**
   * `~` is the home folder, and a relative path starts at the first root.
   * @param {string} path
   */
  absolute(path) {
    if (path.includes("\0")) throw new Invalid("a path may not hold a NUL character");
    if (path === "~" || path.startsWith("~/")) {
      if (this.home !== undefined) return join(this.home, `.${path.slice(1)}`);
      throw new Invalid(`\`${path}\` starts with \`~\` and this server has no home folder`);
    }
    if (!path.startsWith("/") && this.roots.length === 0) {
      throw new Invalid(`\`${path}\` is relative and this server has no root; use an absolute path`);
    }
    return join(this.roots[0] ?? "/", path);
  }

  /**
   * The default resolution: a path is made absolute, and an item is put in `account`.
   * @param {Operand} operand
   * @param {string} [account]
   * @returns {Resource}
   */
  resolve(operand, account) {
    if (typeof operand === "string") return this.absolute(operand);
    return operand && { segments: operand, account };
  }

  /**
   * What is at a path as typed, or undefined outside the roots. It needs `import path-facts`.
   * @param {string} path
   */
  kind(path) {
    try {
      return lookUp(this.absolute(path))?.kind;
    } catch (error) {
      if (error instanceof Invalid) return undefined;
      throw error;
    }
  }
}

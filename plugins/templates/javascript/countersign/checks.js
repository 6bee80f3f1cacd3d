// Checks on a plugin's answers. The type checker lets some mistakes pass, and not everyone runs it.

/** @import { Pairs } from "./types.js" */

/**
 * Refuses a key that is not listed. A misspelt `eachTime` would otherwise make a call easier.
 * @param {string} what
 * @param {object} answer
 * @param {string[]} keys
 */
export function checkKeys(what, answer, keys) {
  if (typeof answer !== "object" || answer === null || answer instanceof Promise) {
    const advice = answer instanceof Promise ? ", so a role's function cannot be `async`" : "";
    throw new TypeError(`${what} must be a plain object${advice}`);
  }
  const stray = Object.keys(answer).find((key) => !keys.includes(key));
  if (stray !== undefined) {
    throw new TypeError(`${what} has no \`${stray}\`; its keys are ${keys.join(", ")}`);
  }
}

/**
 * The engine would trap on another type, and say nothing.
 * @param {string} name
 * @param {unknown} value
 */
export function string(name, value) {
  if (typeof value !== "string") throw new TypeError(`\`${name}\` must be a string`);
  return value;
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function optionalString(name, value) {
  return value === undefined || value === null ? null : string(name, value);
}

/**
 * @param {string} name
 * @param {unknown} list
 * @returns {string[]}
 */
export function strings(name, list) {
  if (!Array.isArray(list) || list.some((entry) => typeof entry !== "string")) {
    throw new TypeError(`\`${name}\` must be a list of strings`);
  }
  return list;
}

/**
 * @template {string} T
 * @param {T} word
 * @param {string[]} words
 */
export function oneOf(word, words) {
  if (!words.includes(word)) throw new TypeError(`\`${word}\` is not one of ${words.join(", ")}`);
  return word;
}

/**
 * @param {Pairs} [given]
 * @returns {[string, string][]}
 */
export function pairs(given = []) {
  const listed = Array.isArray(given) ? given : Object.entries(given);
  return listed.map(([name, value]) => [name, string(name, value)]);
}

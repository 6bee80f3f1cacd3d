// A request as the host takes it, whether to send now or as a plan.

/** @import { Request } from "./types.js" */
import { checkKeys, oneOf, pairs, string } from "./checks.js";
import { jsonParts, parts } from "./content.js";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];

/**
 * Gives the request's head, and the parts of its body.
 * @param {Request} given
 */
export function split(given) {
  checkKeys("a request", given, ["method", "url", "query", "headers", "body", "json"]);
  const headers = pairs(given.headers);
  if (given.json !== undefined) {
    if (given.body !== undefined) throw new TypeError("a request takes `body` or `json`, not both");
    if (!headers.some(([name]) => name.toLowerCase() === "content-type")) {
      headers.push(["content-type", "application/json"]);
    }
  }
  const request = {
    method: oneOf(given.method, METHODS).toLowerCase(),
    url: string("url", given.url),
    query: pairs(given.query),
    headers,
  };
  return { request, body: given.json === undefined ? parts(given.body) : jsonParts(given.json) };
}

// Sending HTTP requests, for a reader or a preparer. A planner returns its requests instead.
// The host adds the account's credential, which the plugin never sees.

/** @import { Pairs, Request, ToolResult } from "./types.js" */
import { lowerPart } from "./content.js";
import { concatenate, decode, fromBinary, fromJson } from "./encoding.js";
import { Failed, Invalid } from "./errors.js";
import { httpRead } from "./imports.js";
import { split } from "./requests.js";

export class Response {
  /** @param {{status: number, headers: [string, string][], body: Uint8Array}} raw */
  constructor({ status, headers, body }) {
    this.status = status;
    /** Whether the status is 2xx. */
    this.ok = status >= 200 && status < 300;
    /** Their names are in lower case. */
    this.headers = headers;
    this.body = body;
  }

  /** @param {string} name */
  header(name) {
    return this.headers.find(([known]) => known === name.toLowerCase())?.[1];
  }

  /** The body as UTF-8, with U+FFFD for what is not. */
  text() {
    return decode(this.body);
  }

  /** The JSON body of a success. Any other response throws `Failed`. */
  json() {
    if (!this.ok) throw new Failed(this.#complaint());
    try {
      return fromJson(this.text());
    } catch (error) {
      throw new Failed(`the service's reply is not JSON: ${error}`);
    }
  }

  /**
   * The body as a tool's result, which is an error unless the status is 2xx.
   * @returns {ToolResult}
   */
  result() {
    if (this.ok) return { content: [{ type: "text", text: this.text() }] };
    return { content: [{ type: "text", text: this.#complaint() }], isError: true };
  }

  #complaint() {
    return `the service answered ${this.status}: ${this.text()}`;
  }
}

/**
 * An id from the agent as one segment of a URL's path, so that it can name nothing else.
 * @param {string} id
 */
export function segment(id) {
  if (["", ".", ".."].includes(id) || /[/\\%;]/.test(id)) {
    throw new Invalid("an id cannot be empty, `.` or `..`, or hold / \\ % or ;");
  }
  const percent = (/** @type {string} */ mark) => `%${mark.charCodeAt(0).toString(16)}`;
  return encodeURIComponent(id).replace(/[!'()*]/g, (mark) => percent(mark).toUpperCase());
}

/**
 * A path from the agent, such as `docs/a b.md`, as segments of a URL's path.
 * @param {string} path
 */
export function segments(path) {
  return path.split("/").map(segment).join("/");
}

/**
 * The bytes of a reply's base64 text, which may be unpadded, URL-safe or broken into lines.
 * @param {string} text
 */
export function decodeBase64(text) {
  try {
    return fromBinary(atob(text.replaceAll("-", "+").replaceAll("_", "/")));
  } catch (error) {
    throw new Failed(`the service's reply is not base64: ${error}`);
  }
}

/**
 * Sends a GET, or a POST to a path that is trusted as a read. It needs `import http-read`.
 * @param {Request} given
 */
export function send(given) {
  const { request, body } = split(given);
  const chunks = body.map(lowerPart).map((part) => {
    if (part.tag !== "bytes") throw new TypeError(`only a plan's body can have \`${part.tag}\``);
    return part.val;
  });
  return new Response(httpRead((host) => host.send(request, concatenate(chunks))));
}

/**
 * @param {string} url
 * @param {{query?: Pairs, headers?: Pairs}} [options]
 */
export function get(url, options) {
  return send({ ...options, method: "GET", url });
}

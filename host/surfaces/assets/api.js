// Calls to the host's API, and the types of its answers.

import { sentence } from "./dom.js";

/**
 * @typedef {{id: string, capability: string, actor: string, resource: string | null,
 *   placement: string, session: string, asked: number, age: number, headline: string,
 *   server: string, tool: string, each_time: boolean}} Listed
 * @typedef {{waiting: Listed[], waiting_sets: number, paused: boolean, unknown_outcomes: number,
 *   settings: [string, string][], instance: string}} Queue
 * @typedef {(string | {mark: string, text: string})[]} Line
 * @typedef {{name: string, text: string, bytes: number, digest: string, lines: Line[],
 *   redundant: boolean}} Value
 * @typedef {{kind: string, old: number | null, new: number | null, text: Line,
 *   folded: boolean}} DiffLine
 * @typedef {{path: string, summary: string, notes: string[], lines: DiffLine[]}} Diff
 * @typedef {{category: string, target: string, each_time: boolean, outside: boolean,
 *   label?: string | null, facts?: string[]}} Effect
 * @typedef {{number: number, name: string, state: string, note: string | null,
 *   request: string}} Step
 * @typedef {{approval_id: string, revision: number, request_hash: string, headline: string,
 *   summary: string, session: string, placement: string, effects: Effect[], reasons: string[],
 *   project: string | null,
 *   code: Line[], fields: Value[], diffs: Diff[], plan: string | null, arguments: Value[],
 *   steps?: Step[],
 *   choices: {kind: string, sentence: string}[], withheld: [string, string][],
 *   suggested: string | null, classify_as?: [string, string][],
 *   classification?: {category: string, sentence: string}}} Presentation
 * @typedef {{id: string, name: string, scopes: string[]}} Passkey
 * @typedef {{handle: string, presentation: Presentation, digest: string, good_for: number,
 *   takes_passphrase: boolean, passkeys: Passkey[]}} Detail
 * @typedef {{presentation: Presentation, digest: string}} Read
 * @typedef {{id: string, result: "done" | "left-out", detail: string | null}} Outcome
 * @typedef {{scope: string, left_out: Outcome[], releases: Listed[],
 *   requests: {id: string, kind: string, sentence: string, note: string | null,
 *     passkeys: string[]}[],
 *   passkeys: {id: string, name: string}[]}} Plan
 * @typedef {{id: string, headline: string, session: string, scope: string, grant: string | null,
 *   ends: string}} UnusedApproval
 * @typedef {{released: number, grant_failure: string | null}} Approved
 * @typedef {{id: string, kind: string, session: string | null, servers: string[], allows: string[],
 *   actor: string | null, by_token: boolean,
 *   ends: string, uses: number, budget: number | null}} Grant
 * @typedef {{start: number, allowed: number, asked: number, refused: number}} Hour
 * @typedef {{hours: Hour[], newest: number}} History
 * @typedef {{id: string, status: string, origin: string, actor: string, session: string,
 *   reads: string[], uses: number, turn_seconds_left: number | null}} ReadSet
 * @typedef {[string, string]} Row
 * @typedef {{set_id: string, proposal: string, headline: string,
 *   entries: {title: string, rows: Row[]}[], terms: Row[]}} Review
 * @typedef {{review: Review, handle: string | null,
 *   refusal: {reason: string, detail: string} | null}} Reviewed
 * @typedef {{queue: Queue, grants: Grant[], history: History, open: Detail, passphrase: Approved,
 *   passkey: Approved, assertion: {challenge: string, credential_id: string}, deny: null,
 *   revoke: null, "sign-out": null, link: {token: string}, "sign-in": {token: string}, offer: string,
 *   challenge: {nonce: string, challenge: string}, invitation: {name: string, challenge: string},
 *   read: Read, releases: Listed[], "unused-approvals": UnusedApproval[], "batch-plan": Plan,
 *   "batch-passphrase": Outcome[], "batch-deny": Outcome[], "batch-passkey": Outcome,
 *   "batch-assertion": Outcome | {handle: string, challenge: string, credential_id: string},
 *   sets: ReadSet[], "set-review": Reviewed, "set-approve": null, "set-revoke": null
 * }} Answers
 */

export const isLocal = location.protocol === "http:";

const POLL_TIMEOUT_MS = 10_000;

/** The secret by which the host that this tab signed in to is known. @type {string | undefined} */
let instance;

export class Refusal extends Error {
  /** @param {string} reason @param {string} detail */
  constructor(reason, detail) {
    super(detail);
    this.reason = reason;
  }
}

/** @param {unknown} error @param {...string} reasons */
export function isRefusal(error, ...reasons) {
  return error instanceof Refusal && reasons.includes(error.reason);
}

/** Whether the error means that a request is no longer pending. @param {unknown} error */
export function hasEnded(error) {
  return isRefusal(
    error,
    "approval-not-found",
    "approval-not-pending",
    "intent-changed",
    "world-moved",
  );
}

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof DOMException && error.name === "NotAllowedError") {
    return "No passkey answered, so nothing was signed. Try again.";
  }
  if (isRefusal(error, "surface-locked"))
    return `Nothing was signed: ${/** @type {Error} */ (error).message}`;
  const text = sentence(error instanceof Error ? error.message : String(error));
  return isRefusal(error, "passphrase-wrong") ? `Wrong passphrase. ${text}` : text;
}

/** Stores the token for this tab and origin only. @param {string | null} token */
export function storeToken(token) {
  instance = undefined;
  if (token === null) sessionStorage.removeItem("token");
  else sessionStorage.setItem("token", token);
}

export function hasToken() {
  return sessionStorage.getItem("token") !== null;
}

/** @param {string} route @param {unknown} body @param {AbortSignal | null} signal */
async function post(route, body, signal = null) {
  const token = sessionStorage.getItem("token");
  let response, answer;
  try {
    response = await fetch(`/api/${route}`, {
      method: "POST",
      headers: token === null ? {} : { authorization: `Bearer ${token}` },
      body: JSON.stringify(body ?? {}),
      signal,
    });
    answer = await response.json();
  } catch {
    throw new Refusal("unreachable", "Countersign does not answer, and may have stopped");
  }
  if (!response.ok) throw new Refusal(answer.reason, answer.detail);
  return answer;
}

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {object} [body]
 * @returns {Promise<Answers[Route]>}
 */
export const ask = (route, body) => post(route, body);

/**
 * @template Body, Answer
 * @typedef {(body: Body) => Promise<Answer>} Endpoint
 */

/**
 * A route whose types are declared by the module that uses it.
 * @param {string} route
 * @returns {Endpoint<any, any>}
 */
export const endpoint = (route) => (body) => post(route, body);

/**
 * Fetches the queue, and checks that it comes from the host that this tab signed in to. Once that
 * host has stopped, another program could take its port and wait for a passphrase. It could not
 * know `instance`, which the host tells only to those who are signed in, and the page never sends.
 * @returns {Promise<Queue>}
 */
export async function poll() {
  const queue = await post("queue", {}, AbortSignal.timeout(POLL_TIMEOUT_MS));
  instance ??= queue.instance;
  if (queue.instance !== instance) {
    throw new Refusal("not-signed-in", "another program now answers at this address");
  }
  return queue;
}

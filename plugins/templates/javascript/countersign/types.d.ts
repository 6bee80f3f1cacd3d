// What the roles are given and what they answer. The SDK refuses an answer with any other key.

import type { Base64 } from "./content.js";

export type Category =
  | "read" | "create" | "update" | "delete" | "share" | "connect" | "execute" | "unknown";

export type Kind = "missing" | "file" | "folder" | "other";

/** Names and values. Use a list to repeat a name. */
export type Pairs = Record<string, string> | [string, string][];

/** In the call's own words: a local path as typed, an item's names, or nothing with a name. */
export type Operand = string | string[] | undefined;

/** What an operand really is: an absolute path, an item, or nothing with a name. */
export type Resource = string | Item | undefined;

/** Something held by a service. */
export interface Item {
  /** Its names from widest to narrowest, in the one spelling that policies should use. */
  segments: string[];
  /** The account that the call names, whose credential the host uses. Otherwise `default`. */
  account?: string;
}

export interface Tool {
  name: string;
  /** Every top-level argument that is understood. */
  arguments: string[];
  /** Every category that a call of it can have. */
  categories: Category[];
  /** The names of the facts that its effects can carry. */
  facts?: string[];
  /** `sha256:…`. The tool is known only while the server's definition has this digest. */
  definition?: string;
}

/** One thing that a call would do, to a `path`, to an `item`, or to nothing with a name. */
export interface Effect {
  category: Category;
  /** A local path, exactly as the agent typed it. */
  path?: string;
  /** Anything else, from the widest name to the narrowest. */
  item?: string[];
  /** For `connect`. */
  site?: { host: string; port: number };
  /** For `execute`: the program and its subcommands, which reach the audit log. */
  program?: string[];
  /** Whether it also covers everything beneath. */
  subtree?: boolean;
  /** The reason why every such call needs a signature, whatever has been granted. */
  eachTime?: string;
  /** For policy, under names that the tool declares. They are logged, so they hold no content. */
  facts?: Record<string, string>;
  /** The JSON Pointer of the argument that holds `path`. The server is sent the judged path. */
  argument?: string;
  /** Whether this read of a folder shows the names beneath it, and no content. */
  showsNames?: boolean;
  /** Whether this read of an item shows what the files in it hold, as a remote diff does. */
  showsFiles?: boolean;
  /** Whether the server acts on a link itself, and not on its target. */
  noFollow?: boolean;
  /** Whether this delete is no part of a move, although the call also writes another path. */
  notMoved?: boolean;
  /** For `execute` or `unknown`: the absolute paths that the call's words could stand for. */
  mentions?: string[];
  /** The programs that the call runs, if its effects say all that they do. */
  commands?: string[][];
  /** What git does in the repository whose working tree `path` is. */
  git?: Git;
  /** Has the host repeat the effect for each of these branches, with the fact `branch`. */
  branches?: Branches;
}

export type Git =
  | "store" | "status" | "unstaged" | "staged" | "history"
  | { diff: string } | { show: string } | { checkout: string } | { add: string[] };

/** Which branches of a repository an effect changes. The host finds their names. */
export interface Branches {
  /** The absolute path in which git starts. */
  folder: string;
  which: "current" | "all" | "pushed";
  /** What the call checks out first, in order. */
  checkouts?: string[];
  /** The remote of a push, if the call names one. */
  remote?: string;
  /** What is pushed, if the call gives it no destination. */
  source?: string;
}

/** What a person sees beside the effects and the arguments. */
export interface Outline {
  /** What will happen, in one short sentence. */
  summary?: string;
  /** Labels and values, the most important first. */
  fields?: Pairs;
  changes?: Change[];
  /** The JSON Pointer of a command, a script or a patch, to be shown line by line. */
  code?: string;
}

/** A change to a local file, which the host draws as a diff. */
export interface Change {
  /** The file, as in one of the call's effects. */
  path: string;
  /** The JSON Pointer of the argument that holds the new text. */
  new: string;
  /** The JSON Pointer of the text that it replaces. Without this, it replaces the whole file. */
  old?: string;
}

/** How the restricted files can be left out of a call. */
export type Narrowing =
  | { how: "unaffected" | "filter" }
  | { how: "arguments"; arguments: Record<string, unknown> }
  | { how: "impossible"; advice?: string };

/** Whose data a read would see. */
export interface Source {
  /** The account as the service names it now. */
  account: string;
  /** Changes when the same call would come to mean another source, and not with its content. */
  revision: string;
}

/** An MCP `CallToolResult`. A reader may return a plain string instead. */
export interface ToolResult {
  content: ({ type: string } & Record<string, unknown>)[];
  structuredContent?: Record<string, unknown>;
  /** The read ran, and went wrong in a way that the agent can act on. */
  isError?: boolean;
}

/** What a write needed to know first. */
export interface Preparation {
  /** Any JSON value. The planner gets it as `call.prepared`, and the person signs it. */
  value: unknown;
  changes?: RemoteChange[];
}

/** A change to a text that the service holds, which the host draws as a diff. */
export interface RemoteChange {
  /** One of the call's writes must be on this item, or on what holds it. */
  item: string[];
  /** What it holds now, or null if it is new. */
  before: Uint8Array | string | null;
  /** What it will hold, or null if it is deleted. */
  after: Uint8Array | string | { argument: string } | null;
}

/**
 * Bytes; a string, sent as UTF-8; the string at a JSON Pointer in the arguments; or the content of
 * a local file that the call has a `read` effect on. Only a plan can have the last two.
 */
export type PlainPart = Uint8Array | string | { argument: string } | { file: string };

/** Only a step can have a `Base64`. */
export type Part = PlainPart | Base64;

/** One part, or several one after another. */
export type Content = Part | Part[];

export interface Request {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** The origin and a percent-encoded path, with no query. It must lie on a trusted route. */
  url: string;
  /** The host encodes these. */
  query?: Pairs;
  headers?: Pairs;
  body?: Content;
  /** In place of `body`: a value to send as JSON, with its `content-type`. */
  json?: unknown;
}

/** The things that the host can do for a provider's write. Each needs effects to match. */
export type Plan =
  | Request
  | { writeFile: string; body: Content }
  | { movePath: string; destination: string }
  | { deletePath: string };

/** One request of a sequence. */
export interface Step {
  /** What it does, with no content. The host remembers by this name that the step ran. */
  name: string;
  request: Request;
}

export interface Declaration {
  /** The provider's own version, which is part of what a person signs. */
  version: string;
  /** MCP `Tool` objects. */
  tools: ({ name: string; description: string; inputSchema: object } & Record<string, unknown>)[];
  routes?: Route[];
  signIn?: Token | OAuth;
}

/** Somewhere that the provider's requests may go. */
export interface Route {
  /** Scheme, host and port: `https://api.example.com`. */
  origin: string;
  /** The path that requests must lie under: `/v2`. */
  prefix: string;
  /** Whole paths where a POST only reads, such as `/v2/search`. */
  readPosts?: string[];
  /** Allows `%2F` inside a segment of the path. */
  encodedSlashes?: boolean;
  /** Allows a `multipart/form-data` body. */
  forms?: boolean;
  /** Allows parameters, such as `key`, which on other services would change the identity. */
  parameters?: string[];
  /** Allows an upload whose content goes to the address that its first request returns. */
  resumableUploads?: boolean;
  /** The OAuth scopes that open the route. An account needs one of them. */
  scopes?: string[];
}

/** The person pastes a token, which the host sends in this header after this prefix. */
export interface Token {
  header: string;
  prefix: string;
}

/** The person signs in with a browser, by OAuth 2.0's authorization code. */
export interface OAuth {
  authorizationUrl: string;
  tokenUrl: string;
  scopes?: string[];
  /** Further parameters of the authorization request. */
  parameters?: Pairs;
}

// Between the SDK's types and the host's: `lift` reads the host's, and `lower` makes them.

/** @import * as Host from "countersign:plugin/types@1.1.0" */
/** @import * as Sdk from "./types.js" */
import { entriesOf } from "./calls.js";
import { checkKeys, oneOf, optionalString, pairs, string, strings } from "./checks.js";
import { Base64, lowerPart, parts } from "./content.js";
import { encode, toJson } from "./encoding.js";
import { split } from "./requests.js";

/** The WIT's enum is frozen, so these two travel as `extra` entries. */
const ADDED_CATEGORIES = ["connect", "execute"];
const CATEGORIES = ["read", "create", "update", "delete", "share", "unknown", ...ADDED_CATEGORIES];

const EFFECT_KEYS = [
  ...["category", "path", "item", "site", "program", "subtree", "eachTime", "facts", "argument"],
  ...["showsNames", "showsFiles", "noFollow", "notMoved", "mentions", "commands", "git", "branches"],
];
const ROUTE_KEYS = [
  ...["origin", "prefix", "readPosts"],
  ...["encodedSlashes", "forms", "parameters", "resumableUploads", "scopes"],
];

/**
 * Leaves out each entry that has its default.
 * @param {Record<string, unknown>} entries
 */
function lowerExtra(entries) {
  const written = Object.entries(entries).map(([name, value]) => [name, toJson(value)]);
  return written.filter(([, json]) => !["null", "false", "[]", "{}"].includes(json));
}

/**
 * @param {Host.Operand} operand
 * @returns {Sdk.Operand}
 */
export function liftOperand(operand) {
  return operand.tag === "none" ? undefined : operand.val;
}

/**
 * @param {Host.Resource} resource
 * @returns {Sdk.Resource}
 */
export function liftResource(resource) {
  if (resource.tag === "none") return undefined;
  if (resource.tag === "path") return resource.val;
  return { segments: resource.val.segments, account: resource.val.account ?? undefined };
}

/**
 * @param {Host.Effect} effect
 * @returns {Sdk.Effect}
 */
export function liftEffect({ category, operand, extent, eachTime, extra }) {
  const { connect, execute, facts } = entriesOf(extra);
  return {
    category,
    ...(operand.tag !== "none" && { [operand.tag]: operand.val }),
    ...(connect && { category: "connect", site: connect }),
    ...(execute && { category: "execute", program: execute }),
    subtree: extent === "subtree",
    eachTime: eachTime ?? undefined,
    facts: facts ?? {},
  };
}

/** @param {Sdk.Tool} tool */
export function lowerTool(tool) {
  checkKeys("a tool", tool, ["name", "arguments", "categories", "facts", "definition"]);
  const all = strings("categories", tool.categories).map((word) => oneOf(word, CATEGORIES));
  return {
    name: string("name", tool.name),
    arguments: strings("arguments", tool.arguments),
    categories: all.filter((category) => !ADDED_CATEGORIES.includes(category)),
    extra: lowerExtra({
      facts: strings("facts", tool.facts ?? []),
      categories: all.filter((category) => ADDED_CATEGORIES.includes(category)),
      definition: tool.definition,
    }),
  };
}

/** @param {Sdk.Effect} effect */
function lowerOperand({ path, item }) {
  if (path !== undefined && item !== undefined) {
    throw new TypeError("an effect takes a `path` or an `item`, not both");
  }
  if (path !== undefined) return { tag: "path", val: string("path", path) };
  return item === undefined ? { tag: "none" } : { tag: "item", val: strings("item", item) };
}

/** @param {Sdk.Effect} effect */
export function lowerEffect(effect) {
  checkKeys("an effect", effect, EFFECT_KEYS);
  const category = oneOf(effect.category, CATEGORIES);
  if ((category === "connect") !== (effect.site !== undefined)) {
    throw new TypeError("a `connect` effect takes a `site`, and no other does");
  }
  if ((category === "execute") !== Boolean(effect.program?.length)) {
    throw new TypeError("an `execute` effect takes a `program`, and no other does");
  }
  if (effect.showsNames && effect.showsFiles) {
    throw new TypeError("an effect takes `showsNames` or `showsFiles`, not both");
  }
  return {
    category: ADDED_CATEGORIES.includes(category) ? "unknown" : category,
    operand: lowerOperand(effect),
    extent: effect.subtree ? "subtree" : "itself",
    eachTime: optionalString("eachTime", effect.eachTime),
    extra: lowerExtra({
      connect: effect.site,
      execute: strings("program", effect.program ?? []),
      facts: Object.fromEntries(pairs(effect.facts)),
      argument: effect.argument,
      shows: (effect.showsNames && "names") || (effect.showsFiles && "files"),
      "no-follow": effect.noFollow,
      "not-moved": effect.notMoved,
      mentions: strings("mentions", effect.mentions ?? []),
      commands: effect.commands?.map((words) => strings("commands", words)),
      git: effect.git,
      branches: effect.branches,
    }),
  };
}

/** @param {Sdk.Resource} resource */
export function lowerResource(resource) {
  if (resource === undefined) return { tag: "none" };
  if (typeof resource === "string") return { tag: "path", val: resource };
  checkKeys("an item", resource, ["segments", "account"]);
  const account = optionalString("account", resource.account);
  return { tag: "item", val: { account, segments: strings("segments", resource.segments) } };
}

/** @param {Sdk.Outline} outline */
export function lowerOutline(outline) {
  checkKeys("an outline", outline, ["summary", "fields", "changes", "code"]);
  const changes = (outline.changes ?? []).map((change) => {
    checkKeys("a change", change, ["path", "old", "new"]);
    const old = optionalString("old", change.old);
    return { path: string("path", change.path), old, new: string("new", change.new) };
  });
  return {
    summary: string("summary", outline.summary ?? ""),
    fields: pairs(outline.fields).map(([label, value]) => ({ label, value })),
    changes,
    extra: lowerExtra({ code: outline.code }),
  };
}

/** @param {Sdk.Narrowing} narrowing */
export function lowerNarrowing(narrowing) {
  checkKeys("a narrowing", narrowing, ["how", "arguments", "advice"]);
  const tag = oneOf(narrowing.how, ["unaffected", "arguments", "filter", "impossible"]);
  if (narrowing.how === "arguments") return { tag, val: toJson(narrowing.arguments) };
  if (narrowing.how === "impossible") return { tag, val: optionalString("advice", narrowing.advice) };
  return { tag };
}

/** @param {Sdk.Source} source */
export function lowerSource(source) {
  checkKeys("a source", source, ["account", "revision"]);
  const account = string("account", source.account);
  return { account, revision: string("revision", source.revision), extra: [] };
}

/** @param {Sdk.ToolResult | string} result */
export function lowerResult(result) {
  if (typeof result === "string") return toJson({ content: [{ type: "text", text: result }] });
  checkKeys("a result", result, ["content", "structuredContent", "isError"]);
  return toJson(result);
}

/** @param {Sdk.RemoteChange} change */
function lowerRemoteChange(change) {
  checkKeys("a change", change, ["item", "before", "after"]);
  const { item, before, after } = change;
  // A member that a reply lacks is undefined, and must not show the item as new.
  if (before !== null && typeof before !== "string" && !(before instanceof Uint8Array)) {
    throw new TypeError("`before` must be a string, bytes or null");
  }
  return {
    target: { tag: "item", val: strings("item", item) },
    before: typeof before === "string" ? encode(before) : before,
    after: after === null ? null : lowerPart(after),
  };
}

/** @param {Sdk.Preparation} preparation */
export function lowerPreparation(preparation) {
  checkKeys("a preparation", preparation, ["value", "changes"]);
  const changes = (preparation.changes ?? []).map(lowerRemoteChange);
  return { value: toJson(preparation.value), changes, extra: [] };
}

/** @param {Sdk.Plan} plan */
export function lowerPlan(plan) {
  if (typeof plan !== "object" || !plan) throw new TypeError("the planner must return a plan");
  if ("writeFile" in plan) {
    checkKeys("a write", plan, ["writeFile", "body"]);
    // A forgotten body must not empty the file.
    if (plan.body === undefined) throw new TypeError("a write takes a `body`");
    const path = string("writeFile", plan.writeFile);
    return { tag: "write-file", val: { path, body: parts(plan.body).map(lowerPart) } };
  }
  if ("movePath" in plan) {
    checkKeys("a move", plan, ["movePath", "destination"]);
    const destination = string("destination", plan.destination);
    return { tag: "move-path", val: { source: string("movePath", plan.movePath), destination } };
  }
  if ("deletePath" in plan) {
    checkKeys("a delete", plan, ["deletePath"]);
    return { tag: "delete-path", val: string("deletePath", plan.deletePath) };
  }
  const { request, body } = split(plan);
  return { tag: "http", val: { request, body: body.map(lowerPart) } };
}

/** @param {Sdk.Step} step */
export function lowerStep(step) {
  checkKeys("a step", step, ["name", "request"]);
  const { request, body } = split(step.request);
  const lowered = body.map((part) =>
    part instanceof Base64
      ? { tag: "base64", val: lowerPart(part.content) }
      : { tag: "plain", val: lowerPart(part) },
  );
  return { name: string("name", step.name), request, body: lowered, extra: [] };
}

/** @param {Sdk.Declaration["signIn"]} signIn */
function lowerSignIn(signIn) {
  if (signIn === undefined) return { tag: "none" };
  if ("header" in signIn) {
    checkKeys("a token", signIn, ["header", "prefix"]);
    const val = { header: string("header", signIn.header), prefix: string("prefix", signIn.prefix) };
    return { tag: "token", val };
  }
  checkKeys("an OAuth sign-in", signIn, ["authorizationUrl", "tokenUrl", "scopes", "parameters"]);
  const val = {
    authorizationUrl: string("authorizationUrl", signIn.authorizationUrl),
    tokenUrl: string("tokenUrl", signIn.tokenUrl),
    scopes: strings("scopes", signIn.scopes ?? []),
    parameters: pairs(signIn.parameters),
  };
  return { tag: "oauth", val };
}

/** @param {Sdk.Declaration} declaration */
export function lowerDeclaration(declaration) {
  checkKeys("a declaration", declaration, ["version", "tools", "routes", "signIn"]);
  const routes = declaration.routes ?? [];
  for (const route of routes) checkKeys("a route", route, ROUTE_KEYS);
  const options = routes.map((route) => ({
    "encoded-slashes": route.encodedSlashes,
    forms: route.forms,
    parameters: route.parameters,
    "resumable-uploads": route.resumableUploads,
    scopes: route.scopes,
  }));
  return {
    version: string("version", declaration.version),
    tools: declaration.tools.map((tool) => toJson(tool)),
    routes: routes.map(({ origin, prefix, readPosts = [] }) => ({
      origin: string("origin", origin),
      prefix: string("prefix", prefix),
      readPosts: strings("readPosts", readPosts),
    })),
    signIn: lowerSignIn(declaration.signIn),
    extra: lowerExtra({ "route-options": options }),
  };
}

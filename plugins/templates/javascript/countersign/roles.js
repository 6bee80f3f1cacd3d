// Each function makes a role. Export it from plugin.js under the name that starts its comment.

/** @import * as Host from "countersign:plugin/types@1.1.0" */
/** @import * as Sdk from "./types.js" */
import { Call, Values } from "./calls.js";
import { checkKeys, optionalString, string } from "./checks.js";
import * as convert from "./convert.js";
import { Failed, Invalid } from "./errors.js";

/**
 * `categorizer`: which tools are understood under these settings, and what a call would do.
 * @param {object} role
 * @param {(settings: Values) => Sdk.Tool[]} role.tools
 * @param {(call: Call, earlier: Sdk.Effect[]) => Sdk.Effect[]} role.categorize `earlier` holds the
 *   effects so far, if this categorizer is stacked on another.
 */
export function defineCategorizer(role) {
  return answering({
    /** @param {string} settings */
    tools: (settings) => listed("tools", role.tools(new Values(settings))).map(convert.lowerTool),
    /** @type {(call: Host.Call, earlier: Host.Effect[]) => unknown} */
    categorize(call, earlier) {
      const effects = role.categorize(new Call(call), earlier.map(convert.liftEffect));
      return listed("categorize", effects).map(convert.lowerEffect);
    },
  });
}

/**
 * `requestCategorizer`: what a request such as `resources/read` would do.
 * @param {object} role
 * @param {(call: Call) => Sdk.Effect[]} role.categorizeRequest The call's `tool` is the method, and
 *   its arguments are the request's parameters.
 */
export function defineRequestCategorizer(role) {
  return answering({
    /** @param {Host.Call} call */
    categorizeRequest: (call) =>
      listed("categorizeRequest", role.categorizeRequest(new Call(call))).map(convert.lowerEffect),
  });
}

/**
 * `resolver`: which resource an operand is, and what a person should see first.
 * @param {object} [role]
 * @param {(call: Call, operand: Sdk.Operand) => Sdk.Resource} [role.resolve]
 * @param {(call: Call) => Sdk.Outline} [role.preview]
 */
export function defineResolver(role = {}) {
  checkKeys("a resolver", role, ["resolve", "preview"]);
  return answering({
    /** @type {(call: Host.Call, operand: Host.Operand) => unknown} */
    resolve(raw, rawOperand) {
      const [call, operand] = [new Call(raw), convert.liftOperand(rawOperand)];
      const resource = role.resolve ? role.resolve(call, operand) : call.resolve(operand);
      // A forgotten `return` must not hide a path or an item from the rules that name it.
      if (resource === undefined && operand !== undefined) {
        throw new TypeError("`resolve` must return a path or an item");
      }
      return convert.lowerResource(resource);
    },
    /** @param {Host.Call} call */
    preview: (call) => convert.lowerOutline(role.preview?.(new Call(call)) ?? {}),
  });
}

/**
 * `narrower`: how to leave the restricted paths out of a search, a listing or a diff.
 * @param {object} role
 * @param {(call: Call, restricted: string[]) => Sdk.Narrowing} role.narrow
 * @param {(call: Call, restricted: string[], text: string) => string} [role.filter] It gets each
 *   text block of the result, and must throw unless those paths are surely all gone.
 */
export function defineNarrower(role) {
  checkKeys("a narrower", role, ["narrow", "filter"]);
  return answering({
    /** @type {(call: Host.Call, restricted: string[]) => unknown} */
    narrow: (call, restricted) => convert.lowerNarrowing(role.narrow(new Call(call), restricted)),
    /** @type {(call: Host.Call, restricted: string[], text: string) => string} */
    filter(call, restricted, text) {
      if (!role.filter) throw new Failed("this plugin filters no results");
      return string("filter", role.filter(new Call(call), restricted, text));
    },
  });
}

/**
 * `reader`: whose data a read would see, its result, and the service's name for a resource.
 * @param {object} role
 * @param {(call: Call) => Sdk.Source} role.observe
 * @param {(call: Call) => Sdk.ToolResult | string} role.read
 * @param {(call: Call, target: Sdk.Resource) => string | undefined} [role.label]
 */
export function defineReader(role) {
  checkKeys("a reader", role, ["observe", "read", "label"]);
  return answering({
    /** @param {Host.Call} call */
    observe: (call) => convert.lowerSource(role.observe(new Call(call))),
    /** @param {Host.Call} call */
    read: (call) => convert.lowerResult(role.read(new Call(call))),
    /** @type {(call: Host.Call, target: Host.Resource) => unknown} */
    label: (call, target) =>
      optionalString("label", role.label?.(new Call(call), convert.liftResource(target))),
  });
}

/**
 * `preparer`: reads what a write needs to know first, within the call's own read effects.
 * @param {object} role
 * @param {(call: Call) => Sdk.Preparation} role.prepare
 */
export function definePreparer(role) {
  return answering({
    /** @param {Host.Call} call */
    prepare: (call) => convert.lowerPreparation(role.prepare(new Call(call))),
  });
}

/**
 * `planner`: the one request or file operation that would carry out a write.
 * @param {object} role
 * @param {(call: Call) => Sdk.Plan} role.plan
 */
export function definePlanner(role) {
  return answering({
    /** @param {Host.Call} call */
    plan: (call) => convert.lowerPlan(role.plan(new Call(call))),
  });
}

/**
 * `sequencePlanner`: a write's requests in order. With none, the planner is asked.
 * @param {object} role
 * @param {(call: Call) => Sdk.Step[]} role.planSequence
 */
export function defineSequencePlanner(role) {
  return answering({
    /** @param {Host.Call} call */
    planSequence: (call) =>
      listed("planSequence", role.planSequence(new Call(call))).map(convert.lowerStep),
  });
}

/**
 * `provider`: the tools, routes and sign-in under these settings.
 * @param {object} role
 * @param {(settings: Values) => Sdk.Declaration} role.declare
 */
export function defineProvider(role) {
  return answering({
    /** @param {string} settings */
    declare: (settings) => convert.lowerDeclaration(role.declare(new Values(settings))),
  });
}

/**
 * @template T
 * @param {string} name
 * @param {T[]} answer
 */
function listed(name, answer) {
  if (!Array.isArray(answer)) throw new TypeError(`\`${name}\` must return a list, and not be async`);
  return answer;
}

/**
 * The sandbox has no console, so an exception is only seen if it becomes the answer.
 * @param {Record<string, (...values: any[]) => unknown>} functions
 * @returns {object}
 */
function answering(functions) {
  const guarded = Object.entries(functions).map(([name, work]) => [
    name,
    (/** @type {unknown[]} */ ...values) => {
      try {
        return work(...values);
      } catch (error) {
        if (error instanceof Invalid) throw { tag: "invalid", val: error.message };
        if (error instanceof Failed) throw { tag: "failed", val: error.message };
        throw { tag: "failed", val: `${error}${origin(error)}` };
      }
    },
  ]);
  return Object.fromEntries(guarded);
}

/**
 * The last line of the plugin's own code that the exception passed through.
 * @param {unknown} error
 */
function origin(error) {
  const place = error instanceof Error && /\bplugin\.js:\d+/.exec(error.stack ?? "");
  return place ? ` (${place[0]})` : "";
}

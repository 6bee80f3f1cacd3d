// A provider for a small wiki. README.md describes the service, and wit/roles.wit lists the roles.

/** @import { Call, Category, Values } from "./countersign.js" */
import * as countersign from "./countersign.js";
import { Invalid, http } from "./countersign.js";

/**
 * Each tool's description, required arguments, categories and facts. All take `account` too.
 * @type {Record<string, [string, string[], Category[], string[]]>}
 */
const TOOLS = {
  read_page: ["Read a page.", ["page"], ["read"], []],
  edit_page: ["Replace the text of a page.", ["page", "text"], ["read", "update"], []],
  share_page: ["Let someone read a page, and tell them.", ["page", "to"], ["share"], ["to"]],
};

/** @param {Values} settings */
function origin(settings) {
  return settings.optional("origin", "string") ?? "https://wiki.example";
}

/** @param {Call} call */
function page(call) {
  return ["pages", call.arguments.required("page", "string")];
}

/**
 * `segment` keeps a name from the agent from reaching another path.
 * @param {Call} call
 * @param {string[]} segments
 */
function url(call, segments) {
  return `${origin(call.settings)}/v1/${segments.map(http.segment).join("/")}`;
}

/**
 * A rule on the end of an address is sound only if the fact is one bare address.
 * @param {Call} call
 */
function recipient(call) {
  const address = call.arguments.required("to", "string");
  if (!/^[\w.+-]+@[\w.+-]+$/.test(address)) {
    throw new Invalid("`to` must be one bare address, such as ana@example.com");
  }
  return address.toLowerCase();
}

// What the agent is offered, and what the person is asked to trust.
export const provider = countersign.defineProvider({
  declare: (settings) => ({
    version: "1",
    tools: Object.entries(TOOLS).map(([name, [description, required]]) => {
      const strings = [...required, "account"].map((argument) => [argument, { type: "string" }]);
      const inputSchema = { type: "object", properties: Object.fromEntries(strings), required };
      return { name, description, inputSchema };
    }),
    routes: [{ origin: origin(settings), prefix: "/v1" }],
    signIn: { header: "Authorization", prefix: "Bearer " },
  }),
});

export const categorizer = countersign.defineCategorizer({
  tools: () =>
    Object.entries(TOOLS).map(([name, [, required, categories, facts]]) => {
      return { name, arguments: [...required, "account"], categories, facts };
    }),

  // Policy and grants go by these effects.
  categorize(call) {
    switch (call.tool) {
      case "read_page":
        return [{ category: "read", item: page(call) }];
      case "edit_page":
        // The host runs `prepare` only for a write that also has a read effect.
        return [
          { category: "read", item: page(call) },
          { category: "update", item: page(call) },
        ];
      case "share_page":
        return [{ category: "share", item: page(call), facts: { to: recipient(call) } }];
      default:
        return [];
    }
  },
});

export const resolver = countersign.defineResolver({
  resolve: (call, operand) => call.resolve(operand, call.arguments.optional("account", "string")),
  preview: (call) => ({ summary: TOOLS[call.tool][0] }),
});

export const reader = countersign.defineReader({
  // Whose data a read would see.
  observe: (call) => ({ account: http.get(url(call, ["me"])).json().email, revision: "1" }),
  read: (call) => http.get(url(call, page(call))).result(),
});

export const preparer = countersign.definePreparer({
  // An edit must name the version that it replaces. The old text gives the person a diff.
  prepare(call) {
    const { text, version } = http.get(url(call, page(call))).json();
    const change = { item: page(call), before: text, after: { argument: "/text" } };
    return { value: { version }, changes: [change] };
  },
});

export const sequencePlanner = countersign.defineSequencePlanner({
  // This sends nothing. The host shows the requests, and sends them once they are allowed.
  planSequence(call) {
    switch (call.tool) {
      case "edit_page": {
        const text = call.arguments.required("text", "string");
        const json = { text, version: call.prepared.version };
        return [{ name: "save the page", request: { method: "PUT", url: url(call, page(call)), json } }];
      }
      case "share_page": {
        const readers = url(call, [...page(call), "readers"]);
        const notice = { page: call.arguments.required("page", "string"), to: recipient(call) };
        return [
          {
            name: "add the reader",
            request: { method: "POST", url: readers, json: { email: recipient(call) } },
          },
          {
            name: "send the notice",
            request: { method: "POST", url: url(call, ["notices"]), json: notice },
          },
        ];
      }
      default:
        return [];
    }
  },
});

// Plays every role and gives every `extra` entry. every_role.py does the same in Python.

/** @import { Category, Effect } from "./countersign.js" */
import * as countersign from "./countersign.js";
import { Base64, Failed, NOT_KNOWN, decode, encode, files, http, paths } from "./countersign.js";

const API = "https://api.example/v1";
const NAMES = `grep list glob unlink swap visit run commit show_revision pull_diff about send mistake
  cat dir search save rename remove upload publish`.split(/\s+/);
const ARGUMENTS = ["path", "paths", "to", "text", "how", "exclude", "id", "account"];
/** @type {Category[]} */
const CATEGORIES = ["read", "create", "update", "delete", "share", "connect", "execute"];

export const categorizer = countersign.defineCategorizer({
  tools: () => [
    { name: "echo", arguments: [], categories: ["read"], definition: `sha256:${"0".repeat(64)}` },
    ...NAMES.map((name) => {
      return { name, arguments: ARGUMENTS, categories: CATEGORIES, facts: ["to", "branch"] };
    }),
  ],

  /** @returns {Effect[]} */
  categorize(call, earlier) {
    if (earlier.length > 0) {
      const seen = earlier.map((e) => `${e.category} ${e.site?.host ?? e.program?.join(" ") ?? ""}`);
      const facts = earlier.flatMap((effect) => Object.values(effect.facts ?? {}));
      return [{ category: "read", item: ["saw", ...seen.map((text) => text.trim()), ...facts] }];
    }
    const path = call.arguments.optional("path", "string") ?? ".";
    const to = call.arguments.optional("to", "string");
    switch (call.tool) {
      case "grep":
        return [{ category: "read", path, subtree: true, argument: "/path" }];
      case "list":
        return [{ category: "read", path, subtree: true, showsNames: true }];
      case "glob": {
        const folder = call.absolute(path);
        return (paths.listNames(folder) ?? [])
          .map((name) => paths.join(folder, name))
          .filter((file) => call.kind(file) === "file")
          .map((file) => ({ category: "read", path: file }));
      }
      case "unlink":
        return call.arguments
          .listOf("paths", "string")
          .map((link) => ({ category: "delete", path: link, noFollow: true }));
      case "swap":
        return [
          { category: "delete", path, notMoved: true },
          { category: "create", path: to },
        ];
      case "visit":
        return [{ category: "connect", site: { host: "docs.rs", port: 443 } }];
      case "run": {
        // The host finds a path in the arguments by itself, so this one is not among them.
        const mentions = call.arguments.values.has("how") ? [call.absolute("private/key.txt")] : [];
        return [{ category: "execute", program: ["cargo", "test"], mentions }];
      }
      case "commit": {
        const commands = [["git", call.arguments.optional("how", "string") ?? "commit"]];
        const folder = call.roots[0];
        return [
          { category: "update", path, git: "store", branches: { folder, which: "current" }, commands },
        ];
      }
      case "show_revision": {
        const show = call.arguments.required("text", "string");
        return [{ category: "read", path, subtree: true, git: { show } }];
      }
      case "pull_diff":
        return [{ category: "read", item: ["pulls", "7"], subtree: true, showsFiles: true }];
      case "about": {
        const real = paths.lookUp(call.absolute(path), { unicodeEquivalent: true })?.real;
        const inside = real !== undefined && paths.isWithin(real, `${call.roots[0]}/caf\u00e9`);
        const where = inside ? "inside" : "outside";
        const colour = call.variables.filter((name) => name === "COLOUR");
        return [{ category: "read", item: [...call.command, ...colour, where] }];
      }
      case "send":
        return [{ category: "share", item: ["mail"], facts: { to: to ?? NOT_KNOWN } }];
      case "mistake":
        return [{ category: "connect" }];
      case "cat":
      case "dir":
        return [{ category: "read", path }];
      case "search":
        return [{ category: "read", item: ["tickets"] }];
      case "save":
        return [{ category: "create", path }];
      case "rename":
        return [
          { category: "delete", path },
          { category: "create", path: to },
        ];
      case "remove":
        return [{ category: "delete", path }];
      case "upload":
        return [
          { category: "read", path },
          { category: "create", item: ["uploads"] },
        ];
      case "publish":
        return [
          { category: "read", item: ["docs"] },
          { category: "update", item: ["docs"], subtree: true },
        ];
      default:
        return [{ category: "read" }];
    }
  },
});

export const requestCategorizer = countersign.defineRequestCategorizer({
  categorizeRequest(call) {
    const eachTime = `${call.tool} of ${call.arguments.required("uri", "string")}`;
    return [{ category: "read", item: ["requests"], eachTime }];
  },
});

export const resolver = countersign.defineResolver({
  resolve: (call, operand) => call.resolve(operand, call.arguments.optional("account", "string")),
  preview(call) {
    if (call.tool === "save") {
      const change = { path: call.arguments.required("path", "string"), new: "/text" };
      return { summary: "Save a text", fields: { Mood: "café" }, changes: [change] };
    }
    return { code: call.arguments.values.has("text") && call.tool === "run" ? "/text" : undefined };
  },
});

export const narrower = countersign.defineNarrower({
  narrow(call, restricted) {
    switch (call.arguments.optional("how", "string")) {
      case "exclude":
        if (call.arguments.values.has("exclude")) return { how: "unaffected" };
        return { how: "arguments", arguments: call.arguments.with({ exclude: restricted }) };
      case "filter":
        return { how: "filter" };
      default:
        return { how: "impossible", advice: "search one folder at a time" };
    }
  },
  filter: (_call, restricted, text) =>
    text
      .split("\n")
      .filter((line) => !restricted.some((path) => line.includes(path)))
      .join("\n"),
});

export const reader = countersign.defineReader({
  observe: (call) => ({ account: "me@example.com", revision: `revision of ${call.tool}` }),

  read(call) {
    if (call.tool === "search") {
      const response = http.send({
        method: "POST",
        url: `${API}/search`,
        query: { key: "A" },
        headers: { "accept-language": "fr" },
        json: { id: call.arguments.values.get("id") ?? null, words: "café" },
      });
      if (!response.ok) return response.result();
      const found = response.json();
      const text = `${found.id} ${found.title} ${response.header("X-Total")}`;
      return { content: [{ type: "text", text }], structuredContent: found };
    }
    const path = call.absolute(call.arguments.required("path", "string"));
    if (call.tool === "dir") {
      return files.listFolder(path).map((e) => `${e.name} ${e.kind} ${e.size}`).join(", ");
    }
    try {
      return `${files.read(path).length} bytes, from ${decode(files.read(path, 1, 4))}`;
    } catch (error) {
      if (!(error instanceof Failed)) throw error;
      return { content: [{ type: "text", text: "no such file" }], isError: true };
    }
  },

  label: (_call, target) =>
    typeof target === "object" ? `${target.segments[0]} of ${target.account}` : undefined,
});

export const preparer = countersign.definePreparer({
  prepare(call) {
    if (call.tool !== "publish") return { value: null };
    const { content, sha } = http.get(`${API}/${http.segments("docs/a b(1).md")}`).json();
    const changes = [
      { item: ["docs", "a"], before: http.decodeBase64(content), after: { argument: "/text" } },
      { item: ["docs", "b"], before: null, after: "made\n" },
      { item: ["docs", "c"], before: "gone\n", after: null },
    ];
    return { value: { sha }, changes };
  },
});

export const planner = countersign.definePlanner({
  plan(call) {
    const path = call.arguments.required("path", "string");
    switch (call.tool) {
      case "save":
        return { writeFile: path, body: ["é ", { argument: "/text" }, encode("\n")] };
      case "rename":
        return { movePath: path, destination: call.arguments.required("to", "string") };
      case "remove":
        return { deletePath: path };
      default:
        return { method: "PATCH", url: `${API}/uploads`, body: ["file: ", { file: call.absolute(path) }] };
    }
  },
});

export const sequencePlanner = countersign.defineSequencePlanner({
  planSequence(call) {
    if (call.tool !== "publish") return [];
    const content = new Base64({ argument: "/text" });
    const json = { files: [{ content }, null], sha: call.prepared.sha };
    return [
      { name: "write", request: { method: "PUT", url: `${API}/docs`, json } },
      { name: "announce", request: { method: "POST", url: `${API}/news`, json: { done: call.stepsDone } } },
    ];
  },
});

export const provider = countersign.defineProvider({
  declare(settings) {
    const tools = NAMES.map((name) => ({ name, description: name, inputSchema: { type: "object" } }));
    const origin = "https://api.example";
    const route = { origin, prefix: "/v1", readPosts: ["/v1/search"], parameters: ["key"] };
    if (settings.optional("token", "boolean")) {
      return { version: "1", tools, routes: [route], signIn: { header: "X-Token", prefix: "" } };
    }
    if (settings.optional("local", "boolean")) return { version: "1", tools };
    const options = { encodedSlashes: true, forms: true, resumableUploads: true, scopes: ["all"] };
    const signIn = {
      authorizationUrl: "https://id.example/ask",
      tokenUrl: "https://id.example/token",
      scopes: ["all"],
      parameters: { prompt: "consent" },
    };
    return { version: "1", tools, routes: [{ ...route, ...options }], signIn };
  },
});

// The host's side of wit/plugin.wit, as the engine presents it. Only the SDK uses these.

declare module "countersign:plugin/types@1.1.0" {
  export type Extra = [string, string][];
  export type Operand =
    | { tag: "none" } | { tag: "path"; val: string } | { tag: "item"; val: string[] };
  export type Resource =
    | { tag: "none" }
    | { tag: "path"; val: string }
    | { tag: "item"; val: { account: string | null; segments: string[] } };
  export interface Call {
    tool: string;
    arguments: string;
    settings: string;
    roots: string[];
    home: string | null;
    workingDirectory: string;
    extra: Extra;
  }
  export interface Effect {
    category: "read" | "create" | "update" | "delete" | "share" | "unknown";
    operand: Operand;
    extent: "itself" | "subtree";
    eachTime: string | null;
    extra: Extra;
  }
}

declare module "countersign:plugin/path-facts@1.1.0" {
  export function lookUp(
    path: string,
    matching: "exact" | "unicode-equivalent",
  ): { kind: import("./types.js").Kind; real: string } | null;
}

declare module "countersign:plugin/folder-names@1.1.0" {
  export function listNames(path: string): string[] | null;
}

declare module "countersign:plugin/file-read@1.1.0" {
  export function read(path: string, offset: bigint, length: number): Uint8Array;
  export function listFolder(
    path: string,
  ): { name: string; kind: import("./types.js").Kind; size: bigint }[];
}

declare module "countersign:plugin/http-read@1.1.0" {
  export function send(
    request: { method: string; url: string; query: string[][]; headers: string[][] },
    body: Uint8Array,
  ): { status: number; headers: [string, string][]; body: Uint8Array };
}

// QuickJS has these, and TypeScript's library for ES2024 does not.
declare function atob(text: string): string;
interface JSON {
  rawJSON(text: string): object;
}

// Write Countersign plugins in JavaScript. wit/plugin.wit says what each word means.
//
// Make each role with its `define…` function, and list the same roles in wit/roles.wit.

export { Call, Values } from "./countersign/calls.js";
export { Base64 } from "./countersign/content.js";
export { decode, encode, toJson } from "./countersign/encoding.js";
export { Failed, Invalid } from "./countersign/errors.js";
export * as files from "./countersign/files.js";
export * as http from "./countersign/http.js";
export * as paths from "./countersign/paths.js";
export * from "./countersign/roles.js";

/** The value of a fact that cannot be known before the call runs. Give it, and omit no fact. */
export const NOT_KNOWN = "?";

/**
 * @typedef {import("./countersign/types.js").Branches} Branches
 * @typedef {import("./countersign/types.js").Category} Category
 * @typedef {import("./countersign/types.js").Content} Content
 * @typedef {import("./countersign/types.js").Declaration} Declaration
 * @typedef {import("./countersign/types.js").Effect} Effect
 * @typedef {import("./countersign/types.js").Git} Git
 * @typedef {import("./countersign/types.js").Item} Item
 * @typedef {import("./countersign/types.js").Narrowing} Narrowing
 * @typedef {import("./countersign/types.js").Operand} Operand
 * @typedef {import("./countersign/types.js").Outline} Outline
 * @typedef {import("./countersign/types.js").Plan} Plan
 * @typedef {import("./countersign/types.js").Preparation} Preparation
 * @typedef {import("./countersign/types.js").Request} Request
 * @typedef {import("./countersign/types.js").Resource} Resource
 * @typedef {import("./countersign/types.js").Route} Route
 * @typedef {import("./countersign/types.js").Source} Source
 * @typedef {import("./countersign/types.js").Step} Step
 * @typedef {import("./countersign/types.js").Tool} Tool
 * @typedef {import("./countersign/types.js").ToolResult} ToolResult
 */

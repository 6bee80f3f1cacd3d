// A categorizer for the reference filesystem server. Unlike the bundled `fs`, it has a person sign
// each time that a file would be emptied.

import { defineCategorizer } from "./countersign.js";

export const categorizer = defineCategorizer({
  // A call with any other tool or argument is `unknown`, and asks each time.
  tools: () => [
    { name: "read_text_file", arguments: ["path", "head", "tail"], categories: ["read"] },
    { name: "write_file", arguments: ["path", "content"], categories: ["create", "update"] },
    { name: "edit_file", arguments: ["path", "edits", "dryRun"], categories: ["read", "update"] },
  ],

  categorize(call) {
    const path = () => call.arguments.required("path", "string");
    // Knowing the argument, the host can send the server the very path that it judged.
    const file = () => ({ path: path(), argument: "/path" });
    switch (call.tool) {
      case "read_text_file":
        return [{ category: "read", ...file() }];
      case "write_file":
        if (call.arguments.required("content", "string") === "" && call.kind(path()) !== "missing") {
          return [{ category: "update", ...file(), eachTime: "this would empty the file" }];
        }
        // The host makes this an update if the file exists.
        return [{ category: "create", ...file() }];
      case "edit_file":
        // The server replies with the lines around the change.
        return [
          { category: "read", ...file() },
          { category: "update", ...file() },
        ];
      default:
        return [];
    }
  },
});

// Uses the parts of the helper that the template does not: settings, items and earlier effects.

import { defineCategorizer } from "./countersign.js";

export const categorizer = defineCategorizer({
  tools(settings) {
    settings.optional("reason", "string");
    return [];
  },

  categorize(call, earlier) {
    if (call.tool === "poke") throw new RangeError("a bug");
    // The type checker lets this misspelling pass, so the helper has to catch it.
    if (call.tool === "echo") return [{ category: "read", eachtime: "misspelt" }];
    const eachTime = call.settings.required("reason", "string");
    return [
      ...earlier.map((effect) => ({ ...effect, eachTime })),
      { category: "share", item: ["log", call.tool], subtree: true },
      { category: "read" },
    ];
  },
});

import js from "@eslint/js";

// QuickJS has `atob`, beside the language's own globals.
export default [js.configs.recommended, { languageOptions: { globals: { atob: "readonly" } } }];

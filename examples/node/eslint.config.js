"use strict";

module.exports = [
  require("@eslint/js").configs.recommended,
  { rules: { "max-len": ["error", 100] } },
  {
    files: ["examples/**"],
    languageOptions: {
      sourceType: "commonjs",
      globals: { __dirname: false, Buffer: false, console: false, process: false },
    },
  },
  {
    files: ["client/cli/view/page/*.js"],
    languageOptions: {
      globals: Object.fromEntries([
        "console", "devicePixelRatio", "document", "fetch", "getComputedStyle", "history",
        "location", "performance", "ResizeObserver", "setTimeout", "TextDecoder", "URLSearchParams",
      ].map((name) => [name, false])),
    },
  },
];

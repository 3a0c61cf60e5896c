"use strict";

module.exports = [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: {
      sourceType: "commonjs",
      globals: { __dirname: false, Buffer: false, console: false, process: false },
    },
    rules: { "max-len": ["error", 100] },
  },
];

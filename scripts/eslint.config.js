// The rules of `make lint` for JavaScript. scripts/setup.sh installs the packages.
"use strict";
const advice = require("../build/tools/eslint/node_modules/@eslint/js");
const globals = require("../build/tools/globals/node_modules/globals");

const MARKUP = "Text from a recording must stay text: use textContent or append().";

module.exports = [
  advice.configs.recommended,
  {
    rules: {
      "eqeqeq": "error",
      "indent": ["error", 2, { SwitchCase: 1, flatTernaryExpressions: true }],
      "max-len": ["error", 100],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "quotes": ["error", "double", { avoidEscape: true }],
      "semi": "error",
    },
  },
  {
    files: ["src/**/*.js"],
    languageOptions: { sourceType: "module", globals: globals.browser },
    rules: {
      "no-restricted-properties": ["error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map(
          (property) => ({ property, message: MARKUP })),
        { object: "document", property: "write", message: MARKUP }],
    },
  },
  {
    files: ["scripts/**/*.js", "tests/**/*.js"],
    languageOptions: { sourceType: "commonjs", globals: globals.node },
  },
];

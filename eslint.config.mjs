// scripts/lint installs ESLint outside the tree, and NODE_PATH leads `require` to it.
import { createRequire } from "node:module";

const { configs } = createRequire(import.meta.url)("@eslint/js");
const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "write"];

export default [{
    files: ["src/view/page/*.js"],
    rules: {
        ...configs.recommended.rules,
        // The type checker knows the browser's names, and finds those that are not defined.
        "no-undef": "off",
        "eqeqeq": "error",
        "max-len": ["error", 120],
        "no-eval": "error",
        "no-restricted-properties": ["error", ...MARKUP_SINKS.map((property) => ({
            property, message: "Names must stay text; use html() from dom.js.",
        }))],
        "no-shadow": "error",
        "no-var": "error",
        "prefer-const": "error",
        "semi": "error",
    },
}];

// Commands to run next, and how they are copied.
import { html } from "./dom.js";

/**
 * @param {string} text
 * @param {"next" | "remedy"} kind a remedy changes the cluster, and the other only reads
 */
export function command(text, kind) {
    return html("div", { class: `${kind} command` },
        kind === "remedy" && html("strong", {}, "Changes the cluster"),
        // A line that broke after the dash of an option would be misread, so each word is kept whole.
        html("code", {}, ...text.split(/( )/).map((word) => (word.trim() ? html("span", {}, word) : word))),
        html("button", { class: "copy", "aria-live": "polite" }, "Copy"));
}

/**
 * The page is served over plain HTTP, where browsers have no `navigator.clipboard`.
 * @param {Element} button
 */
export function copyCommand(button) {
    getSelection()?.selectAllChildren(/** @type {Element} */ (button.previousElementSibling));
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
}

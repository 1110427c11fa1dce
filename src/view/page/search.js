// Finds any job or node by a part of its name, whether it is there now or only remembered.
import { getNames } from "./api.js";
import { html, overwriting, part, show } from "./dom.js";
import { linkTo } from "./filters.js";
import { settleTabStops } from "./keys.js";
import { jobName, word } from "./words.js";

// Searches take turns with the page's other requests, so one is not sent for each key.
const PAUSE_MS = 150;

const input = /** @type {HTMLInputElement} */ (part("query"));
let timer = 0;

/** @param {Element[]} rows */
function showFound(...rows) {
    overwriting(() => show("found", ...rows));
    settleTabStops();
}

/** @param {string} text */
async function rowsFor(text) {
    const { jobs, nodes } = await getNames(text);
    /** @type {(noun: string, link: Element) => Element} */
    const row = (noun, link) => html("li", { class: "row" }, html("span", { class: "quiet" }, noun), link);
    const rows = [
        ...jobs.map(({ namespace, job }) => row(word("job"), linkTo({ namespace, job }, jobName({ namespace, job })))),
        ...nodes.map(({ node, node_id: id }) => {
            // A node that was replaced often leaves its name to the new one.
            const isShared = nodes.filter((other) => other.node === node).length > 1;
            return row("node", linkTo({ node: !isShared && node || id }, isShared ? `${node} (${id})` : node || id));
        }),
    ];
    return rows.length > 0 ? rows : [html("li", {}, `No ${word("job")} or node has that in its name.`)];
}

async function search() {
    clearTimeout(timer);
    const text = input.value.trim();
    const rows = text ? await rowsFor(text).catch(() => [html("li", {}, "tasktally does not answer.")]) : [];
    if (text === input.value.trim()) showFound(...rows);
}

export function closeSearch() {
    input.value = "";
    showFound();
}

/** @param {KeyboardEvent} event */
async function handleKey(event) {
    const first = () => part("found").querySelector("a");
    if (event.key === "Escape") {
        input.focus();
        closeSearch();
    } else if (event.target === input && event.key === "ArrowDown") {
        event.preventDefault();
        first()?.focus();
    } else if (event.target === input && event.key === "Enter") {
        await search();
        const exact = [...part("found").querySelectorAll("a")].find((each) => each.text === input.value.trim());
        (exact ?? first())?.click();
    }
}

input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE_MS);
});
part("search").addEventListener("keydown", handleKey);
document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.focus();
});

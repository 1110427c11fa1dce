// A map has thousands of links. So each element with `data-arrows` is one stop for the Tab key,
// and the arrow keys move among the links in its rows.

const ROW = "tr, .row";

/** @param {Element} scope */
function linksIn(scope) {
    return /** @type {HTMLElement[]} */ ([...scope.querySelectorAll("a[href]")]);
}

/** Call this after each change to the page, which may have added links or taken the stop away. */
export function settleTabStops() {
    for (const group of document.querySelectorAll("[data-arrows]")) {
        const links = linksIn(group);
        const stop = links.find((link) => link === document.activeElement)
            ?? links.find((link) => link.getAttribute("tabindex") === "0") ?? links[0];
        for (const link of links) {
            const index = link === stop ? "0" : "-1";
            if (link.getAttribute("tabindex") !== index) link.setAttribute("tabindex", index);
        }
    }
}

/**
 * The link most nearly above or below this one, in the next row that has any.
 * @param {Element} link
 * @param {Element[]} rows those to try, the nearest first
 */
function nearest(link, rows) {
    /** @param {Element} other */
    const distance = (other) =>
        Math.abs(other.getBoundingClientRect().left - link.getBoundingClientRect().left);
    const row = rows.find((each) => each.querySelector("a[href]"));
    return row && linksIn(row).sort((a, b) => distance(a) - distance(b))[0];
}

/** @param {KeyboardEvent} event */
export function moveByKey(event) {
    const link = /** @type {HTMLElement} */ (event.target);
    const group = link.closest("[data-arrows]");
    const row = link.closest(ROW);
    if (!group || !row || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const rows = [...group.querySelectorAll(ROW)];
    const peers = linksIn(row);
    /** @type {Record<string, () => HTMLElement | undefined>} */
    const moves = {
        ArrowLeft: () => peers[peers.indexOf(link) - 1],
        ArrowRight: () => peers[peers.indexOf(link) + 1],
        ArrowUp: () => nearest(link, rows.slice(0, rows.indexOf(row)).reverse()),
        ArrowDown: () => nearest(link, rows.slice(rows.indexOf(row) + 1)),
        Home: () => peers[0],
        End: () => peers.at(-1),
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    moves[event.key]()?.focus();
    settleTabStops();
}

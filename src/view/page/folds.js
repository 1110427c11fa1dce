// A list that shows only its first items until the reader unfolds it.
import { html } from "./dom.js";
import { adjusts, currentState } from "./filters.js";
import { number } from "./words.js";

// More would push the rest of the page off the screen.
const UNFOLDED = 6;

/**
 * The folded items are hidden where they stand, so that one in use can stay in sight when others
 * overtake it. The one that the URL points to is never hidden.
 * @param {string} name what the URL calls this list
 * @param {Element[]} items
 */
export function foldedList(name, items) {
    const { open, place } = currentState();
    const isOpen = open.includes(name);
    const extra = items.slice(UNFOLDED);
    for (const item of extra) {
        const isWanted = [item, ...item.querySelectorAll("[id]")].some(({ id }) => id === place);
        item.toggleAttribute("hidden", !isOpen && !isWanted);
    }
    const toggle = adjusts({ open: isOpen ? open.filter((each) => each !== name) : [...open, name] });
    return [
        items.length > 0 && html("ol", {}, ...items),
        extra.length > 0 && html("a", { class: "fold", ...toggle, "aria-expanded": `${isOpen}` },
            isOpen ? "Show fewer" : `Show ${number(extra.length)} more`),
    ];
}

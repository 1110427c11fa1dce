// Keeps the reader's place through Back, Forward and Reload. The browser cannot, since the page is
// empty or shows another view at the moment when it tries.
import { part } from "./dom.js";

/** @typedef {{id?: string, top: number, scrollY: number, focus?: {part: string, href: string}}} Bookmark */

history.scrollRestoration = "manual";

/** Notes, in this entry of the browser's history, the card or panel nearest the window's top. */
export function keepPlace() {
    const [nearest] = [...document.querySelectorAll("main [id]")]
        .filter((each) => each.getClientRects().length > 0)
        .map((each) => ({ id: each.id, top: each.getBoundingClientRect().top }))
        .sort((a, b) => Math.abs(a.top) - Math.abs(b.top));
    const href = document.activeElement?.getAttribute("href");
    const holder = document.activeElement?.closest("[id]");
    /** @type {Bookmark} */
    const bookmark = { ...nearest, scrollY, focus: href && holder ? { part: holder.id, href } : undefined };
    history.replaceState(bookmark, "");
}

/** @param {Bookmark} bookmark */
function returnTo({ id, top, scrollY: fallback, focus }) {
    const mark = id && fallback > 0 && part(id);
    if (mark) scrollBy(0, mark.getBoundingClientRect().top - top);
    else scrollTo(0, fallback);
    const links = focus ? [...part(focus.part)?.querySelectorAll("a") ?? []] : [];
    links.find((link) => link.getAttribute("href") === focus?.href)?.focus({ preventScroll: true });
}

/**
 * Goes to where the reader left this view, or else to the element with that ID, or else to the top.
 * @param {string | undefined} place
 */
export function arrive(place) {
    const target = place && part(place);
    if (history.state) {
        returnTo(history.state);
    } else if (target) {
        target.focus({ preventScroll: true });
        target.scrollIntoView();
    } else {
        scrollTo(0, 0);
    }
}

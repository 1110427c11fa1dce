// The filters, which live in the URL alone.
import { html, show } from "./dom.js";
import { clock } from "./words.js";

/** @typedef {Partial<Record<(typeof NAMES)[number], string>>} Filters */

const NAMES = /** @type {const} */ ([
    "namespace", "job", "node", "domain_value", "reason", "since", "until",
]);

/** @returns {Filters} */
export function currentFilters() {
    const query = new URLSearchParams(location.search);
    return Object.fromEntries(NAMES.map((name) => [name, query.get(name)]).filter(([, value]) => value));
}

/** @param {Filters} filters */
export function address(filters) {
    const query = new URLSearchParams();
    for (const name of NAMES) {
        if (filters[name]) query.set(name, filters[name]);
    }
    return `./?${query}`.replace(/\?$/, "");
}

/**
 * The attributes of a link to the failures that pass these filters.
 * @param {Filters} filters
 */
export function leadsTo(filters) {
    return { href: address(filters), "data-filter": "set" };
}

/** @param {Filters} filters */
export function showFilters(filters) {
    const chips = NAMES.flatMap((name) => {
        const value = filters[name];
        if (!value) return [];
        const label = name === "domain_value" ? "domain" : name;
        const text = name === "since" || name === "until" ? clock(value) : value;
        return html("a", {
            class: "chip",
            href: address({ ...filters, [name]: undefined }),
            "data-filter": "remove",
            "data-key": name,
            "aria-label": `Remove the filter ${label} ${text}`,
        }, html("span", { class: "quiet" }, label), html("bdi", {}, text), "×");
    });
    const clear = html("a", { class: "clear", href: "./", "data-filter": "remove" }, "Clear all");
    const jump = html("a", { class: "jump", ...leadsTo(filters) }, "Failures");
    show("filters", ...chips.length ? [html("span", {}, jump, " with"), ...chips, clear] : []);
}

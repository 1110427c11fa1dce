// The state of the page, which lives in the URL alone: the filters, the range of time, the lists
// that are unfolded, where the list of failures is paused, and the place to go to.
import { html, show } from "./dom.js";
import { ageOf, spanName } from "./words.js";

/**
 * @typedef {Partial<Record<(typeof NAMES)[number], string>>} Filters
 * @typedef {{filters: Filters, open: string[], paused?: string, cursor?: string, place?: string}} State
 */

const SUBJECTS = /** @type {const} */ (["namespace", "job", "node", "domain_value", "reason"]);
const NAMES = /** @type {const} */ ([...SUBJECTS, "since", "until"]);
const HOUR_MS = ageOf("1h");

export const LONGEST = "14d";
const RANGES = [{ name: "Hour" }, { name: "Day", since: "24h" }, { name: "Two weeks", since: LONGEST }];

/** @returns {State} */
export function currentState() {
    const query = new URLSearchParams(location.search);
    return {
        filters: Object.fromEntries(NAMES.map((name) => [name, query.get(name)]).filter(([, value]) => value)),
        open: query.getAll("open"),
        paused: query.get("paused") || undefined,
        cursor: query.get("cursor") || undefined,
        place: [...new URLSearchParams(location.hash.slice(1)).keys()][0],
    };
}

/** @param {State} state */
export function address({ filters, open, paused, cursor, place }) {
    const query = new URLSearchParams();
    for (const name of NAMES) {
        if (filters[name]) query.set(name, filters[name]);
    }
    for (const fold of open) query.append("open", fold);
    if (paused) query.set("paused", paused);
    if (cursor) query.set("cursor", cursor);
    return `./?${query}`.replace(/\?$/, "") + (place ? `#${encodeURIComponent(place)}` : "");
}

/**
 * The attributes of a link to the view of these filters, at its top or at the element with that ID.
 * @param {Filters} filters
 * @param {string} [place]
 */
export function leadsTo(filters, place) {
    return { href: address({ filters, open: [], place }), "data-link": "go" };
}

/**
 * The attributes of a link that changes the state, and leaves the reader where they are.
 * @param {Partial<State>} change
 */
export function adjusts(change) {
    return { href: address({ ...currentState(), place: undefined, ...change }), "data-link": "stay" };
}

/**
 * A link to the view of a job, a node or a domain, over the same range of time.
 * @param {Filters} subject
 * @param {string | undefined} text
 */
export function linkTo(subject, text) {
    const { since, until } = currentState().filters;
    return html("a", leadsTo({ since, until, ...subject }), text);
}

/**
 * The filters with their range as times, so that every route counts over the same span. What is
 * neither an age nor a time is passed on, for the daemon to say what is wrong with it.
 * @param {Filters} filters
 * @param {number} now
 * @returns {Filters}
 */
export function withTimes(filters, now) {
    /** @param {number} time */
    const text = (time) => new Date(time).toISOString();
    /** @param {string | undefined} time */
    const resolved = (time) => (time && ageOf(time) ? text(now - ageOf(time)) : time);
    const until = resolved(filters.until);
    return { ...filters, until, since: resolved(filters.since) ?? text((Date.parse(until ?? "") || now) - HOUR_MS) };
}

/**
 * An alert may be read hours after its problem has ended. So unless a range is chosen, the view of
 * a job, a node or a domain lists its past over the longest one.
 * @param {Filters} filters
 * @returns {Filters}
 */
export function pastOf(filters) {
    const { job, node, domain_value: value, since, until } = filters;
    return (job || node || value) && !since && !until ? { ...filters, since: LONGEST } : filters;
}

/** @param {Filters} filters */
function refilters(filters) {
    return adjusts({ filters, paused: undefined, cursor: undefined });
}

/** @param {Filters} filters */
function ranges(filters) {
    const chosen = RANGES.find(({ since }) => spanName({ since }) === spanName(filters));
    return html("span", { class: "ranges", role: "group", "aria-label": "Range of time" },
        ...RANGES.map((range) => html("a", {
            ...refilters({ ...filters, since: range.since, until: undefined }),
            "data-key": range.name,
            "aria-current": range === chosen && "true",
        }, range.name)),
        !chosen && html("span", { "aria-current": "true" }, spanName(filters)));
}

/** @param {Filters} filters */
export function showFilters(filters) {
    const chips = SUBJECTS.flatMap((name) => {
        const value = filters[name];
        if (!value) return [];
        const label = name === "domain_value" ? "domain" : name;
        return html("a", {
            class: "chip",
            ...refilters({ ...filters, [name]: undefined }),
            "data-key": name,
            "aria-label": `Remove the filter ${label} ${value}`,
        }, html("span", { class: "quiet" }, label), html("bdi", {}, value), "×");
    });
    show("filters", ranges(filters), ...chips, chips.length > 0 && linkTo({}, "Whole cluster"));
}

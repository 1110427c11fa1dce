// The problems of the range as bars, with the changes marked. Each job, node or cause has one row.
import { Axis, during, rangeOf, spanInWords, swatch, timestamp } from "./axis.js";
import { html, show, svg } from "./dom.js";
import { leadsTo } from "./filters.js";
import { blindSpans, isAllBlind } from "./history.js";
import { domainName, shortLabels } from "./labels.js";
import { byName, clock, counted, duration, exitName, jobName, kindName, number, word } from "./words.js";

/**
 * @typedef {import("./api.js").Change} Change
 * @typedef {import("./api.js").Problem} Problem
 * @typedef {import("./axis.js").Span} Span
 * @typedef {import("./filters.js").Filters} Filters
 * @typedef {Span & {problem: Problem}} Episode
 * @typedef {{key: string, episodes: Episode[], jobs: number}} Row `jobs` are folded under it
 */

const MOST_ROWS = 8;
// Marks that are closer than one such part of the axis would hide each other.
const PLACES_FOR_MARKS = 30;
// A link to a problem or a change shows this much on each side of it.
const MARGIN_MS = 5 * 60_000;
const WIDEST_FIRST = ["bad_domain", "shared_cause", "bad_node", "node_down"];
/** @type {Record<string, string>} */
const ENDINGS = { explained: "put down to a wider cause" };

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
function groupBy(items, keyOf) {
    /** @type {Map<string, Item[]>} */
    const groups = new Map();
    for (const item of items) {
        if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
    }
    return groups;
}

/** @param {Problem} problem */
const causeKey = ({ scheduler, cause, cause_value: value }) => JSON.stringify([scheduler, "cause", cause, value]);

/**
 * What a problem or a change is about: its name, the filters of its view, and the key of its row.
 * @param {Problem | Change} entry
 * @returns {{name: string, filters: Filters, key: string}}
 */
function subject(entry) {
    const { kind, scheduler, namespace, job, node, node_id: id, reason } = entry;
    const { domain = "", domain_value: value = "", cause = "", cause_value: detail } = /** @type {Problem} */ (entry);
    if (kind === "shared_cause") {
        // The value of an onset is only the number of its series.
        const name = cause === "onset" ? "failing together" : `${cause} ${detail === "none" ? "" : detail}`.trim();
        return { name, filters: { reason }, key: causeKey(/** @type {Problem} */ (entry)) };
    }
    const [name, filters] = job ? [jobName(entry), { namespace, job }]
        : node || id ? [node || id || "", { node: node || id }] : [domainName(domain, value), { domain_value: value }];
    return { name, filters, key: JSON.stringify([scheduler, filters]) };
}

/**
 * The history gives only so many entries, the newest first. The status has the worst open problems,
 * among which is the one that began a storm.
 * @param {import("./api.js").Status} status
 * @param {Problem[]} remembered
 * @param {Axis} axis
 * @returns {Episode[]}
 */
function episodesIn(status, remembered, axis) {
    const problems = new Map([...remembered, ...status.problems].map((problem) => [problem.id, problem]));
    return [...problems.values()]
        .map((problem) => ({
            problem, from: Date.parse(problem.since), to: Date.parse(problem.until ?? status.health.now),
        }))
        .filter(({ from, to }) => from < axis.to && to >= axis.from)
        .sort((a, b) => a.from - b.from);
}

/**
 * The rows, with those that matter most first.
 * @param {Episode[]} episodes
 * @param {boolean} folds whether a job's problem goes under the cause that it shares
 * @returns {Row[]}
 */
function rowsOf(episodes, folds) {
    const causes = new Set(episodes.filter(({ problem }) => problem.kind === "shared_cause")
        .map(({ problem }) => causeKey(problem)));
    /** @param {Episode} episode */
    const isFolded = ({ problem }) => folds && problem.shared && causes.has(causeKey(problem));
    const folded = groupBy(episodes.filter(isFolded), ({ problem }) => causeKey(problem));
    const rows = [...groupBy(episodes.filter((each) => !isFolded(each)), ({ problem }) => subject(problem).key)]
        .map(([key, own]) => ({
            key,
            episodes: own,
            jobs: own[own.length - 1].problem.job_count
                || new Set(folded.get(key)?.map(({ problem }) => subject(problem).key)).size,
        }));
    /** @param {Row} row */
    const rank = ({ episodes: own }) => {
        const { problem, from, to } = own[own.length - 1];
        const width = [...WIDEST_FIRST, problem.kind].indexOf(problem.kind);
        // The longest come first. Open problems all grow alike, so among them the order holds still.
        return [problem.ended === "explained", width, !problem.change, Boolean(problem.until), from - to].map(Number);
    };
    return rows.map((row) => ({ row, by: rank(row) }))
        .sort((a, b) => a.by.map((value, index) => value - b.by[index]).find(Boolean) ?? byName(a.row.key, b.row.key))
        .map(({ row }) => row);
}

/** @param {Episode} episode */
function lifeInWords({ problem: { since, until, ended = "ended" }, from, to }) {
    return until ? `${clock(since)}, for ${duration(to - from)}, ${ENDINGS[ended] ?? ended}` : `since ${clock(since)}`;
}

/**
 * @param {Axis} axis
 * @param {Episode} episode
 */
function problemBar(axis, episode) {
    const { problem, from, to } = episode;
    const start = problem.change ? Math.min(from, Date.parse(problem.change.time)) : from;
    const filters = {
        ...subject(problem).filters,
        since: timestamp(start - MARGIN_MS),
        until: problem.until && timestamp(to + MARGIN_MS),
    };
    return svg("a", { ...leadsTo(filters, `problem-${problem.id}`), "data-key": problem.id },
        svg("title", {}, `${problem.summary} (${lifeInWords(episode)})`),
        start < from && svg("line", { class: "lead", x1: axis.x(start), x2: axis.x(from), y1: "50%", y2: "50%" }),
        svg("rect", { class: problem.until ? "span ended" : "span", ...axis.across(episode), y: "15%", height: "70%" }),
        problem.change && start >= axis.from && diamond(axis, start));
}

/**
 * @param {Axis} axis
 * @param {number} time
 */
function diamond(axis, time) {
    return svg("svg", { class: "change", x: axis.x(time), y: "50%" }, svg("path", { d: "M-6 0 0-6 6 0 0 6z" }));
}

/**
 * One change leads to its job or node. Several in one place lead to a range that parts them.
 * @param {Axis} axis
 * @param {Change[]} changes the oldest first
 * @param {Filters} filters
 */
function changeMarks(axis, changes, filters) {
    const width = (axis.to - axis.from) / PLACES_FOR_MARKS;
    return [...groupBy(changes, ({ time }) => String(Math.floor(Date.parse(time) / width)))].map(([key, near]) => {
        const [from, to] = [near[0], near[near.length - 1]].map(({ time }) => Date.parse(time));
        const told = near.slice(0, 3).map(({ time, summary }) => `${clock(time)} ${summary}`).join("; ");
        const target = near.length === 1 ? { ...subject(near[0]).filters, ...rangeOf(filters) }
            : during(filters, { from: from - axis.step, to: to + axis.step });
        return svg("a", { ...leadsTo(target), "data-key": key },
            svg("title", {}, near.length === 1 ? told : `${counted(near.length, "change")}, from ${told}`),
            diamond(axis, from));
    });
}

/**
 * @param {string} key
 * @param {Element} label
 * @param {Element} track
 * @param {string} caption what a pointer would find by hovering, for those who have none
 */
function line(key, label, track, caption) {
    return html("div", { class: "row", "data-key": key }, label, html("p", { class: "caption" }, caption), track);
}

/**
 * @param {Axis} axis
 * @param {Span[]} unseen
 * @param {Row} row
 * @param {Filters} filters
 * @param {Map<string, string>} labels of the nodes
 */
function problemRow(axis, unseen, { key, episodes, jobs }, filters, labels) {
    const latest = episodes[episodes.length - 1];
    const { kind, domain, change, scheduler } = latest.problem;
    const { name, filters: own } = subject(latest.problem);
    const exit = exitName(latest.problem);
    const caption = [
        episodes.length > 1 ? `${number(episodes.length)} problems, the last: ${kindName(kind, domain)}`
            : kindName(kind, domain),
        jobs > 0 && ` of ${counted(jobs, word("job", scheduler))}`,
        exit && `, ${exit}`,
        `, ${lifeInWords(latest)}`,
        change && `. Before it: ${change.summary}`,
    ].filter(Boolean).join("");
    const label = html("a", { class: "subject", title: name, ...leadsTo({ ...own, ...rangeOf(filters) }) },
        own.node ? labels.get(name) : name);
    return line(key, label, axis.track(unseen, ...episodes.map((episode) => problemBar(axis, episode))), caption);
}

/**
 * The rows that have no room become one, which shows how many of their problems were open when.
 * @param {Axis} axis
 * @param {Span[]} unseen
 * @param {Row[]} rows
 * @param {Filters} filters
 */
function restRow(axis, unseen, rows, filters) {
    const episodes = rows.flatMap((row) => row.episodes);
    const bars = axis.steps.map((step) => {
        const count = episodes.filter(({ from, to }) => from < step.to && to >= step.from).length;
        const title = `${spanInWords(step)}: ${counted(count, "more problem")}`;
        return { ...step, count, title, filters: during(filters, step) };
    }).filter(({ count }) => count > 0);
    const peak = Math.max(...bars.map(({ count }) => count));
    return line("rest", html("span", { class: "subject quiet" }, `${number(rows.length)} others`),
        axis.track(unseen, ...bars.map((bar) => axis.bar(bar, peak))),
        `${counted(episodes.length, "more problem")}, up to ${number(peak)} at a time. `
        + `Narrow the range, or search for a ${word("job")} or a node.`);
}

/**
 * @param {import("./api.js").Status} status
 * @param {import("./api.js").Past | undefined} past
 * @param {Filters} filters
 */
export function showTimeline(status, past, filters) {
    const heading = html("h2", {}, "Problems and changes");
    if (!status.history || !past || !(status.health.as_of || past.entries.length)) {
        show("timeline", heading, html("p", { class: "note" }, "Not known yet."));
        return;
    }
    const axis = new Axis(status.history);
    const entries = groupBy(past.entries, ({ type }) => type);
    const changes = /** @type {Change[]} */ (entries.get("change") ?? []).reverse();
    const gaps = /** @type {{since: string, until?: string}[]} */ (entries.get("gap") ?? []);
    // The blind steps add the time before the history begins, and the gaps are exact to the second.
    const unseen = [...blindSpans(axis, status.history), ...gaps.map(({ since, until }) =>
        ({ from: Date.parse(since), to: Date.parse(until ?? status.health.now) }))];
    const episodes = episodesIn(status, /** @type {Problem[]} */ (entries.get("problem") ?? []), axis);
    const rows = rowsOf(episodes, !filters.job);
    const shown = rows.splice(0, rows.length > MOST_ROWS ? MOST_ROWS - 1 : MOST_ROWS)
        .sort((a, b) => a.episodes[0].from - b.episodes[0].from);
    const labels = shortLabels(shown.flatMap((row) => subject(row.episodes[0].problem).filters.node ?? []));
    const drawn = shown.flatMap((row) => row.episodes);
    const latest = changes.at(-1);
    const oldest = /** @type {{since?: string, time?: string}} */ (past.entries.at(-1));

    show("timeline", heading,
        html("p", { class: "legend" },
            episodes.length === 0 && html("span", {}, isAllBlind(status.history)
                ? "Nothing is known of this time." : "No problem was seen."),
            drawn.some(({ problem }) => !problem.until) && swatch("open", "open"),
            drawn.some(({ problem }) => problem.until) && swatch("ended", "over"),
            changes.length > 0 && swatch("change", "change"),
            unseen.length > 0 && swatch("unseen", "not seen")),
        (latest || shown.length > 0 || unseen.length > 0) && html("div", { class: "chart", "data-arrows": "" },
            latest && line("changes", html("span", { class: "subject quiet" }, counted(changes.length, "change")),
                axis.track(unseen, ...changeMarks(axis, changes, filters)),
                `${changes.length > 1 ? "The last, at " : ""}${clock(latest.time)}: ${latest.summary}`),
            ...shown.map((row) => problemRow(axis, unseen, row, filters, labels)),
            rows.length > 0 && restRow(axis, unseen, rows, filters),
            !latest && shown.length === 0 && html("div", { class: "row" }, axis.track(unseen)),
            axis.labels()),
        past.more && html("p", { class: "note" },
            `Only the newest ${number(past.entries.length)} entries of the history are drawn, and the worst open `
            + "problems. ",
            html("a", leadsTo({ ...filters, since: timestamp(axis.from), until: oldest.time ?? oldest.since }),
                `See what came before ${clock(oldest.time ?? oldest.since ?? "")}`), "."));
}

// The list of failures that pass the filters, the newest first.
import { allocation } from "./allocation.js";
import { html, show } from "./dom.js";
import { adjusts, leadsTo, LONGEST } from "./filters.js";
import { caveat, isKnown } from "./health.js";
import { clock, counted, exitName, jobName, newsIn, number, spanName, word } from "./words.js";

/**
 * @typedef {import("./api.js").Failure} Failure
 * @typedef {import("./api.js").Health} Health
 * @typedef {import("./filters.js").Filters} Filters
 * @typedef {import("./filters.js").State} State
 */

const COLUMNS = ["time", "job", "task", "node", "reason", "what happened", "allocation"];

/** @param {string} column */
function title(column) {
    return word(column).replace(/^./, (first) => first.toUpperCase());
}

/** @type {Record<string, string>} */
const OUTCOMES = { "task.failed": "failed", "task.restart": "restarted", "task.lost": "lost" };

/** @param {Failure} failure */
function outcome(failure) {
    const { metric, count = 1 } = failure;
    const what = (OUTCOMES[metric] ?? metric) + (count > 1 ? ` ${number(count)} times` : "");
    return [what, exitName(failure)].filter(Boolean).join(", ");
}

/**
 * @param {Failure} failure
 * @param {Health} health
 * @param {Filters} filters
 */
function row(failure, health, filters) {
    const { time, metric, namespace, job, group, task } = failure;
    const message = newsIn(failure.message);
    const node = failure.node || failure.node_id;
    const reason = metric === "task.lost" ? "lost" : failure.reason;
    /** @type {(text: string | undefined, more: Filters) => Element | undefined} */
    const narrowing = (text, more) =>
        text ? html("a", leadsTo({ ...filters, ...more }, "failures"), text) : undefined;
    return html("tr", { "data-key": JSON.stringify([time, failure.alloc_id, task, metric]) },
        html("td", { class: "when" }, html("time", { datetime: time, title: time }, clock(time))),
        html("td", { class: "name" }, narrowing(jobName(failure), { namespace, job })),
        html("td", { class: "task", title: group && `${word("group", failure.scheduler)}: ${group}` }, task),
        html("td", { class: "where" }, narrowing(node, { node })),
        html("td", { class: "why" }, narrowing(reason && word(reason, failure.scheduler), { reason })),
        html("td", { class: "what" }, outcome(failure), message && html("p", { class: "message" }, message)),
        html("td", { class: "which" }, allocation(failure, health)));
}

/**
 * The time at which a pause holds the list. A node's clock may be a little ahead of the daemon's.
 * @param {Failure[]} failures
 * @param {Health} health
 */
function pauseTime([newest], { now }) {
    return new Date(Math.max(Date.parse(now), Date.parse(newest?.time ?? now)) + 1).toISOString();
}

/**
 * An empty list says why, and where else to look.
 * @param {import("./api.js").Status} status
 * @param {Filters} filters
 */
function nothing(status, filters) {
    if (!isKnown(status)) return html("p", { class: "note" }, "Not known yet.");
    const waits = status.problems.some(({ kind }) => kind === "blocked" || kind === "unplaced");
    return html("p", { class: "note" },
        `None seen ${spanName(filters)}${caveat(status.health, filters)}. `,
        waits && "A copy that cannot start has not failed; its problem above says what it waits for. ",
        filters.since !== LONGEST && html("a", adjusts({ filters: { ...filters, since: LONGEST, until: undefined } }),
            `Look ${spanName({ since: LONGEST })}`));
}

/**
 * @param {import("./api.js").FailureList} list
 * @param {import("./api.js").Status} status
 * @param {State} state
 */
export function showFailures({ failures, total, thinned, cursor }, status, state) {
    const { filters, paused } = state;
    const { health } = status;
    const hasRows = failures.length > 0;
    const count = paused ? `Paused at ${clock(paused)}, with ${counted(total, "failure")}`
        : `${counted(total, "failure")} ${spanName(filters)}`;
    const pause = adjusts({ paused: paused ? undefined : pauseTime(failures, health), cursor: undefined });
    const older = adjusts({ paused: paused ?? pauseTime(failures, health), cursor, place: "failures" });
    show("failures",
        html("h2", {}, "Failures"),
        (total > 0 || paused) && html("p", { class: "legend" }, count),
        (hasRows || paused) && html("a", { class: "pause button", ...pause }, paused ? "Resume" : "Pause"),
        thinned && html("p", { class: "thinned note" }, "The count is exact, but only some examples were kept."),
        !total && !paused && nothing(status, filters),
        hasRows && html("table", { "data-arrows": "" },
            html("thead", {}, html("tr", {}, ...COLUMNS.map((name) => html("th", { scope: "col" }, title(name))))),
            html("tbody", {}, ...failures.map((failure) => row(failure, health, filters)))),
        cursor && html("a", { class: "older button", ...older, "data-link": "go" }, "Older"),
        hasRows && !health.serves_messages && html("p", { class: "hint note" },
            "The scheduler's messages can hold secrets, so they are shown only with --serve-messages."));
}

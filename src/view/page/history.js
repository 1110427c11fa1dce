// The failures over time. Each reason has a row of its own, so none needs a colour.
import { Axis, during, spanInWords, swatch } from "./axis.js";
import { html, show } from "./dom.js";
import { leadsTo } from "./filters.js";
import { counted, duration, number, word } from "./words.js";

/**
 * @typedef {import("./api.js").FailureHistory} FailureHistory
 * @typedef {import("./axis.js").Span} Span
 * @typedef {import("./filters.js").Filters} Filters
 */

/** @param {number[]} counts */
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

/**
 * Neighbouring blind steps make one span.
 * @param {Axis} axis
 * @param {FailureHistory} history
 */
export function blindSpans(axis, { blind }) {
    /** @type {Span[]} */
    const spans = [];
    for (const step of blind.map((index) => axis.steps[index])) {
        const last = spans.at(-1);
        if (last?.to === step.from) last.to = step.to;
        else spans.push({ ...step });
    }
    return spans;
}

/** @param {FailureHistory} history */
export const isAllBlind = ({ steps, blind }) => blind.length === steps;

/** @param {FailureHistory} history */
function noFailures(history) {
    if (isAllBlind(history)) return "Nothing is known of this time.";
    if (history.undated) return "No failure is known to be of this time.";
    return history.blind.length ? "Nothing failed in the time that was seen." : "Nothing has failed.";
}

/**
 * @param {FailureHistory} history
 * @param {Filters} filters
 */
function chart(history, filters) {
    const axis = new Axis(history);
    const unseen = blindSpans(axis, history);
    const key = unseen.length > 0 && swatch("unseen", "not seen");
    const rows = Object.entries(history.reasons).filter(([, counts]) => sum(counts) > 0)
        .sort(([, a], [, b]) => sum(b) - sum(a));
    if (rows.length === 0) {
        return [html("p", { class: "legend" }, html("span", {}, noFailures(history)), key),
            unseen.length > 0 && html("div", { class: "chart" },
                html("div", { class: "row" }, axis.track(unseen)), axis.labels())];
    }
    const peak = Math.max(...rows.flatMap(([, counts]) => counts));
    /** @type {(reason: string, counts: number[]) => import("./dom.js").Child[]} */
    const bars = (reason, counts) => counts.map((count, index) => count > 0 && axis.bar({
        ...axis.steps[index],
        count,
        title: `${spanInWords(axis.steps[index])}, ${word(reason)}: ${counted(count, "failure")}`,
        filters: during({ ...filters, reason }, axis.steps[index]),
        landing: "failures",
    }, peak));
    return [
        html("p", { class: "legend" },
            html("span", {}, `A bar is ${duration(axis.step)}; the tallest is ${counted(peak, "failure")}.`),
            key),
        html("div", { class: "chart", "data-arrows": "" },
            ...rows.map(([reason, counts]) => html("div", { class: "row", "data-key": reason },
                html("a", { class: "reason", ...leadsTo({ ...filters, reason }, "failures") },
                    html("span", {}, word(reason)), " ", html("b", {}, number(sum(counts)))),
                axis.track(unseen, ...bars(reason, counts)))),
            axis.labels()),
    ];
}

/**
 * @param {import("./api.js").Status} status
 * @param {Filters} filters
 */
export function showHistory({ history, health }, filters) {
    const heading = html("h2", {}, "Failures by reason");
    if (!history || !(health.as_of || Object.keys(history.reasons).length)) {
        show("history", heading, html("p", { class: "note" }, "Not known yet."));
        return;
    }
    const { undated } = history;
    show("history", heading, ...chart(history, filters),
        undated > 0 && html("p", { class: "undated note" },
            `No bar holds ${counted(undated, "earlier restart")}, which the scheduler could no longer date.`));
}

// The problems, worst first, each with its evidence and what to do next.
import { allocation } from "./allocation.js";
import { command } from "./commands.js";
import { html, show } from "./dom.js";
import { currentState, leadsTo, linkTo } from "./filters.js";
import { foldedList } from "./folds.js";
import { shortLabels } from "./labels.js";
import { byName, clock, duration, exitName, jobName, kindName, newsIn, number, recordName, word } from "./words.js";

/**
 * @typedef {import("./api.js").Problem} Problem
 * @typedef {import("./api.js").Health} Health
 * @typedef {import("./filters.js").Filters} Filters
 */

/** @type {Record<string, string>} */
const ENDINGS = { mended: "Mended", removed: "Removed", explained: "Put down to a wider cause" };

// The failures and the change that led to a problem come a little before its beginning.
const MARGIN_MS = 15 * 60_000;
const NODES_NAMED = 12;

/** @param {Problem} problem */
export const placeOf = (problem) => `problem-${problem.id}`;

/**
 * The view of what has the problem, over a range that holds all of it.
 * @param {Problem} problem
 * @param {Health} health
 * @returns {Filters}
 */
function evidence(problem, health) {
    const { kind, reason, namespace, job, node, node_id: id, domain_value: value } = problem;
    const subject = kind === "shared_cause" ? { reason }
        : job ? { namespace, job } : value ? { domain_value: value } : { node: node || id };
    const since = Date.parse(problem.since) - MARGIN_MS;
    const until = Date.parse(problem.until ?? health.now) + MARGIN_MS;
    const now = Date.parse(health.now);
    if (now - since < 4 * MARGIN_MS) return subject;
    return {
        ...subject,
        since: new Date(since).toISOString(),
        until: until < now ? new Date(until).toISOString() : undefined,
    };
}

/** @param {Problem} problem */
function subjectName({ kind, namespace, job, node, node_id: id, domain_value: value }) {
    return kind === "shared_cause" ? "failures" : job ? jobName({ namespace, job }) : value || node || id;
}

/**
 * @param {Problem} problem
 * @param {Health} health
 */
function lifetime({ since, until }, health) {
    const age = duration(Date.parse(until ?? health.now) - Date.parse(since));
    return until ? `${clock(since)} to ${clock(until)} (${age})` : `for ${age}, since ${clock(since)}`;
}

/** @param {Problem} problem */
function nodesOf({ nodes = [], node_count: count = 0 }) {
    const named = nodes.map((each) => each.node || each.node_id).sort(byName).slice(0, NODES_NAMED);
    const labels = shortLabels(named);
    return named.length > 0 && html("p", { class: "held detail" }, html("b", {}, "Nodes"),
        ...named.map((node) => linkTo({ node }, labels.get(node))),
        count > named.length && html("span", {}, `and ${number(count - named.length)} more`));
}

/**
 * @param {Problem} problem
 * @param {Health} health
 * @param {import("./dom.js").Child[]} more
 */
function card(problem, health, ...more) {
    const { kind, summary, since, until, ended = "", next, remedy, change, record } = problem;
    const message = newsIn(problem.message);
    const alloc = allocation(problem, health);
    const node = problem.job && (problem.node || problem.node_id);
    const exit = exitName(problem);
    const place = kind === "shared_cause" ? "failures" : undefined;
    return html("li", {
        class: until ? "ended card" : "problem card",
        id: placeOf(problem),
        tabindex: -1,
        "aria-current": currentState().place === placeOf(problem) && "true",
        "data-key": problem.id,
        "data-kind": kind,
    },
    html("p", { class: "facts" },
        html("strong", { class: "kind" }, kindName(kind, problem.domain)),
        html("a", { class: "evidence", ...leadsTo(evidence(problem, health), place) }, subjectName(problem)),
        html("time", { datetime: since }, lifetime(problem, health)),
        until && html("span", { class: "ending" }, ENDINGS[ended] ?? "Ended")),
    html("p", { class: "summary" }, summary),
    change && html("p", { class: "change detail" },
        html("b", {}, "Change"), html("span", {}, `${clock(change.time)} · ${change.summary}`)),
    record && record.times > 1 && html("p", { class: "record detail" }, html("b", {}, "Record"), recordName(record)),
    nodesOf(problem),
    alloc && html("p", { class: "example detail" }, html("b", {}, word("allocation", problem.scheduler)), alloc,
        node && html("span", { class: "host" }, "on ", linkTo({ node }, node)), exit && html("span", {}, exit)),
    message && html("p", { class: "message" }, message),
    next && command(next, "next"),
    remedy && !until && command(remedy, "remedy"),
    ...more);
}

/**
 * The same cause may come again, so the times must overlap too.
 * @param {Problem} cause
 * @param {Problem} problem
 */
function answersFor(cause, problem) {
    return problem.shared && problem.scheduler === cause.scheduler
        && problem.cause === cause.cause && problem.cause_value === cause.cause_value
        && !(Date.parse(problem.until ?? "") < Date.parse(cause.since))
        && !(Date.parse(cause.until ?? "") < Date.parse(problem.since));
}

/**
 * A job under its cause has one line, unless the reader has asked for that job or that problem.
 * @param {Problem} problem
 * @param {Health} health
 */
function member(problem, health) {
    const { filters, place } = currentState();
    if (filters.job || place === placeOf(problem)) return card(problem, health);
    return html("li", { class: "member", "data-key": problem.id, title: problem.summary },
        html("a", leadsTo(evidence(problem, health)), jobName(problem)),
        html("span", { class: "quiet" }, kindName(problem.kind)));
}

/**
 * The card of each problem, but for those that are listed in the card of their shared cause.
 * @param {Problem[]} problems
 * @param {Health} health
 */
export function cardsOf(problems, health) {
    const causes = problems.filter(({ kind }) => kind === "shared_cause");
    const causeOf = new Map(problems.map((each) => [each, causes.find((cause) => answersFor(cause, each))]));
    return new Map(problems.filter((each) => !causeOf.get(each)).map((problem) => {
        const jobs = causes.includes(problem) ? problems.filter((each) => causeOf.get(each) === problem) : [];
        return [problem, card(problem, health, ...foldedList(problem.id, jobs.map((each) => member(each, health))))];
    }));
}

/** @param {import("./api.js").Status} status */
export function showProblems({ problems, totals, health, filter }) {
    const unlisted = totals.problems - problems.length;
    // A job's view begins with its own problems, and the nodes that it fails on come after.
    /** @param {Problem} problem */
    const rank = ({ job, kind }) => Number(Boolean(filter?.job) && !job && kind !== "shared_cause");
    const cards = [...cardsOf([...problems].sort((a, b) => rank(a) - rank(b)), health).values()];
    // The list is there even when empty, so that a last card in use can linger in it.
    show("problems", ...cards.length > 0 ? foldedList("problems", cards) : [html("ol")],
        unlisted > 0 && html("p", { class: "note" },
            `These are the worst ${number(problems.length)} of ${number(totals.problems)}; search for any other.`));
}

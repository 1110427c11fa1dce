// What is over: the problems that have ended, the changes and the gaps, and the nodes with a record.
import { html, show } from "./dom.js";
import { currentState, linkTo } from "./filters.js";
import { foldedList } from "./folds.js";
import { cardsOf, placeOf } from "./problems.js";
import { byName, clock, kindName, number, recordName, spanName } from "./words.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./api.js").Entry} Entry
 */

/**
 * @param {string} since
 * @param {import("./api.js").Past} past
 */
export function endingAfter(since, past) {
    const entries = past.entries.filter((each) =>
        !(Date.parse((each.type === "change" ? each.time : each.until) ?? "") < Date.parse(since)));
    return { ...past, entries, more: past.more && entries.length === past.entries.length };
}

/** @param {import("./api.js").Change} change */
function changeLine({ time, kind, summary, namespace, job, node, node_id: id }) {
    return html("li", { class: "event", "data-key": JSON.stringify([time, kind, namespace, job, id]) },
        html("time", { datetime: time }, clock(time)),
        job ? linkTo({ namespace, job }, summary) : linkTo({ node: node || id }, summary));
}

/** @param {Entry & {type: "gap"}} gap */
function gapLine({ since, until }) {
    return html("li", { class: "event unseen", "data-key": since },
        html("time", { datetime: since }, clock(since)),
        html("span", {}, `tasktally was down or blind${until ? ` until ${clock(until)}` : ""}.`));
}

/**
 * @param {Status} status
 * @param {import("./api.js").Past} past
 * @param {import("./filters.js").Filters} filters
 */
export function showPast({ health, problems }, { entries, more }, filters) {
    // In a storm the timeline can point to an open problem that is not among the worst.
    /** @param {import("./api.js").Problem} problem */
    const isSought = (problem) => placeOf(problem) === currentState().place
        && !problems.some(({ id }) => id === problem.id);
    const cards = cardsOf(
        entries.filter((each) => each.type === "problem").filter((each) => each.until || isSought(each)), health);
    const items = entries.flatMap((entry) => {
        if (entry.type === "problem") return cards.get(entry) ?? [];
        return entry.type === "change" ? changeLine(entry) : gapLine(entry);
    });
    show("past", ...items.length === 0 ? [] : [
        html("h2", {}, `Ended problems and changes ${spanName(filters)}`),
        ...foldedList("past", items),
        more && html("p", { class: "note" },
            `These are from the newest ${number(entries.length)} entries. Choose a job, a node or a time for others.`),
    ]);
}

/**
 * A node that has been bad is likely to be so again, so it is listed even while it is well.
 * @param {Status} status
 */
export function showRecords({ nodes, filter }) {
    const items = nodes.flatMap(({ record, node, node_id: id, problem, domain, state }) => {
        const now = problem ? kindName(problem, domain).toLowerCase() : state === "ready" ? "well" : state ?? "gone";
        // A first problem that is still open has its card, and is no record yet.
        return record && record.times > (problem ? 1 : 0) && !filter?.node
            ? { record, id, now, name: node || id } : [];
    }).sort((a, b) => b.record.times - a.record.times || byName(a.name, b.name))
        .map(({ record, id, now, name }) => html("li", { class: "member", "data-key": id },
            linkTo({ node: name }, name),
            html("span", { class: "quiet" }, `${recordName(record)}; now ${now}`)));
    show("records",
        ...items.length > 0 ? [html("h2", {}, "Nodes with a record"), ...foldedList("records", items)] : []);
}

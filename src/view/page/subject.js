// The job, node or domain that the filters name, as the daemon has understood them.
import { html, show } from "./dom.js";
import { linkTo } from "./filters.js";
import { jobName, number, recordName, word } from "./words.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./filters.js").Filters} Filters
 */

/**
 * The filter whose name neither the cluster nor the history knows.
 * @param {Status} status
 */
export function unknownName({ filter }) {
    return /** @type {const} */ (["job", "node", "namespace", "domain_value"]).find((name) => filter?.[name] === null);
}

/**
 * @param {Status} status
 * @param {Filters} filters
 */
export function subjectName({ filter }, { namespace, job, node, domain_value: value, reason }) {
    return [
        job ? `${word("job")} ${jobName(filter?.job ?? { namespace, job })}` : namespace && `namespace ${namespace}`,
        node && `node ${filter?.node?.node ?? node}`,
        value && `domain ${value}`,
        reason && `reason ${word(reason)}`,
    ].filter(Boolean).join(", ");
}

/** @param {import("./api.js").Task} task */
function taskState({ group, task, running, pending, blocked, crash_looping: looping }) {
    const counts = Object.entries({ running, pending, blocked, "crash-looping": looping })
        .filter(([state, count]) => count || state === "running")
        .map(([state, count]) => `${number(count)} ${state}`);
    return html("span", { "data-key": `${group}/${task}` }, `${group}/${task}: ${counts.join(", ")}`);
}

/** @param {import("./api.js").Job} job */
function copies({ namespace, job, type, running = 0, desired, healthy, tasks = [] }) {
    const strength = desired === undefined ? number(running) : `${number(running)} of ${number(desired)}`;
    return html("p", { class: "copies detail", "data-key": `${namespace}/${job}` },
        html("b", {}, jobName({ namespace, job })),
        type && html("span", { class: "type" }, type),
        html("span", { class: "strength" },
            `${strength} running${healthy === undefined ? "" : `, ${number(healthy)} healthy`}`),
        ...tasks.map(taskState));
}

/** @param {import("./api.js").ClusterNode} node */
function nodeFacts({ node_id: id, state, domain = "domain", domain_value: value, record }) {
    return html("p", { class: "machine detail", "data-key": id },
        html("span", { class: "state" }, state ?? "gone"),
        value && linkTo({ domain_value: value }, `${word(domain)} ${value}`),
        record && html("span", { class: "record" }, recordName(record)),
        html("span", { class: "quiet" }, "ID ", html("code", {}, id)));
}

/**
 * @param {Status} status
 * @param {Filters} filters
 */
export function showSubject(status, filters) {
    const { jobs, nodes, filter } = status;
    const unknown = unknownName(status);
    const similar = filter?.similar ?? [];
    show("subject", subjectName(status, filters));
    if (unknown) {
        show("about", html("p", { class: "similar detail" },
            "Neither the cluster nor the history has that name.",
            ...similar.length > 0 ? [" Similar:", ...similar.map((name) => linkTo({ [unknown]: name }, name))] : []));
        return;
    }
    show("about", ...filters.job ? jobs.map(copies) : [], ...filters.node ? nodes.map(nodeFacts) : []);
}

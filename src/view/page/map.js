// Jobs against nodes. A bad job is a row, a bad node a column, and a bad rack a column too.
import { rangeOf } from "./axis.js";
import { html, show } from "./dom.js";
import { leadsTo } from "./filters.js";
import { domainName, shortLabels } from "./labels.js";
import { byName, counted, jobName, kindName, number, spanName, word } from "./words.js";

/**
 * @typedef {import("./api.js").Cell} Cell
 * @typedef {import("./api.js").Job} Job
 * @typedef {import("./filters.js").Filters} Filters
 * @typedef {import("./api.js").Place & {index: number, name: string, label: string, filters: Filters,
 *   startsGroup?: boolean}} Column
 */

// So few have room for wider cells, and for the name of a domain over each.
const FEW_COLUMNS = 10;
const SHORT_ID = 8;

/** @param {unknown} problem */
const mark = (problem) => Boolean(problem) && html("span", { class: "mark", "aria-hidden": "true" }, "▲");

/** @param {(string | number | false | undefined)[]} parts */
const listed = (...parts) => parts.filter(Boolean).join(", ");

/**
 * @param {import("./api.js").Place[]} places
 * @param {Filters} range
 * @returns {Column[]}
 */
function columnsOf(places, range) {
    const names = places.map(({ node, node_id: id, domain_value: value }) => node || id || value || "all others");
    const labels = shortLabels(names);
    return places.map((place, index) => {
        const name = names[index];
        const { node_id: id } = place;
        // A node that was replaced often leaves its name to the new one.
        const isShared = id && names.indexOf(name) !== names.lastIndexOf(name);
        return {
            ...place, index, name,
            label: `${labels.get(name)}${isShared ? ` ${id.slice(0, SHORT_ID)}` : ""}`,
            filters: { ...range, ...id ? { node: isShared ? id : name } : { domain_value: place.domain_value } },
        };
    });
}

/**
 * Nodes stand together by domain. Columns with a problem come first, to be seen without scrolling.
 * A heading over each lone node would spread a large map thin.
 * @param {Column[]} columns
 * @returns {{key: string, heading?: Element | string, columns: Column[]}[]}
 */
function groupsOf(columns) {
    const nodes = columns.filter((each) => each.node_id);
    const domains = columns.filter((each) => !each.node_id && !each.rest);
    const values = [...new Set(nodes.map((each) => each.domain_value ?? ""))].sort(byName);
    const labels = shortLabels(values);
    const named = values.filter(Boolean)
        .map((value) => ({ key: `in ${value}`, columns: nodes.filter((each) => each.domain_value === value) }))
        .filter((group) => group.columns.length > 1 || columns.length <= FEW_COLUMNS)
        .map((group) => ({ ...group, heading: domainLink(group.columns, labels) }));
    const lone = nodes.filter((each) => !named.some((group) => group.columns.includes(each)));
    /** @param {{columns: Column[]}} group */
    const rank = (group) => Number(!group.columns.some((each) => each.problem))
        + Number(!group.columns.every((each) => each.problem));
    const groups = [
        ...[
            { key: "bad domains", columns: domains.filter((each) => each.problem) },
            ...named,
            { key: "nodes", columns: lone },
            { key: "domains", columns: domains.filter((each) => !each.problem) },
        ].sort((a, b) => rank(a) - rank(b)),
        { key: "rest", columns: columns.filter((each) => each.rest) },
    ].filter((group) => group.columns.length > 0);
    for (const group of groups) {
        group.columns.sort((a, b) => Number(!a.problem) - Number(!b.problem) || byName(a.name, b.name));
        group.columns[0].startsGroup = true;
    }
    return groups;
}

/**
 * @param {Column[]} columns the nodes of one domain
 * @param {Map<string, string>} labels
 */
function domainLink(columns, labels) {
    const { domain = "", domain_value: value = "", filters } = columns[0];
    const isBad = columns.some((each) => each.problem === "bad_domain");
    const title = `${domainName(domain, value)}${isBad ? `: ${kindName("bad_domain", domain)}` : ""}`;
    return html("a", { ...leadsTo({ ...rangeOf(filters), domain_value: value }), title, "aria-label": title },
        mark(isBad), labels.get(value));
}

/**
 * @param {Column} column
 * @param {unknown} [jobsProblem]
 */
function columnAttributes({ node_id: id, name, problem, startsGroup }, jobsProblem) {
    const classes = [startsGroup && "edge", (problem || jobsProblem) && "ill"];
    return { class: classes.filter(Boolean).join(" "), "data-key": id ?? `all of ${name}` };
}

/** @param {Column} column */
function columnHeading(column) {
    const { node_id: id, domain = "", domain_value: value, name, label, nodes = 0, problem } = column;
    const remark = id ? column.state !== "ready" && column.state : counted(nodes, "node");
    const title = listed(id && name, value && domainName(domain, value), remark,
        problem && kindName(problem, domain), counted(column.failures, "failure"));
    return html("th", { scope: "col", ...columnAttributes(column) },
        html("a", column.rest ? { title } : { ...leadsTo(column.filters), title, "aria-label": title },
            html("bdi", {}, !id && value ? domainName(domain, label) : label), remark && html("i", {}, remark)),
        mark(problem));
}

/**
 * Green is only for a cell in which every copy runs.
 * @param {Job} job
 * @param {Column} column
 * @param {Cell} cell
 */
function cellContent(job, column, { failures = 0, running = 0, waiting = 0 }) {
    const title = `${jobName(job)} on ${column.name}: ${listed(counted(failures, "failure"),
        running && `${number(running)} running`, waiting && `${number(waiting)} waiting`)}`;
    const heat = failures >= 10 ? "hot" : failures >= 3 ? "warm" : failures ? "mild" : waiting ? "waiting" : "live";
    const text = failures >= 1000 ? `${Math.floor(failures / 1000)}k` : String(failures || (waiting ? "○" : "●"));
    return html("a", {
        class: `cell ${heat}`, title, "aria-label": title,
        ...leadsTo({ ...column.filters, namespace: job.namespace, job: job.job }, failures ? "failures" : undefined),
    }, text);
}

/**
 * @param {Job} job
 * @param {Column[]} columns
 * @param {Map<number, Cell>} cells by the index of the column
 * @param {Filters} range
 */
function jobRow(job, columns, cells, range) {
    const { scheduler, namespace, running = 0, healthy, desired, problem } = job;
    const title = listed(jobName(job), problem && kindName(problem), counted(job.failures, "failure"),
        `${running} running`, healthy !== undefined && `${healthy} healthy`);
    const strength = listed(desired && `${running}/${desired}`,
        healthy !== undefined && healthy < running && `${healthy} healthy`);
    return html("tr", { "data-key": JSON.stringify([scheduler, namespace, job.job]) },
        html("th", { scope: "row", class: problem ? "job ill" : "job" },
            html("a", { ...leadsTo({ ...range, namespace, job: job.job }), title, "aria-label": title },
                mark(problem), html("bdi", {}, jobName(job)), html("small", {}, strength))),
        ...columns.map((column) => {
            const cell = cells.get(column.index);
            return html("td", columnAttributes(column, (cell?.failures || cell?.waiting) && problem),
                cell && cellContent(job, column, cell));
        }));
}

/**
 * Only the signs in use are explained, so that a healthy cluster shows no red.
 * @param {import("./api.js").Status} status
 * @param {Filters} filters
 */
function legend({ totals, cells }, filters) {
    const quiet = cells.filter((cell) => !cell.failures);
    /** @type {(look: string, sign: string, meaning: string) => Element} */
    const key = (look, sign, meaning) => html("span", {}, html("span", { class: look }, sign), meaning);
    return html("p", { class: "legend" },
        quiet.some((cell) => !cell.waiting) && key("live", "●", "running"),
        quiet.some((cell) => cell.waiting) && key("waiting", "○", "waiting to start"),
        quiet.length < cells.length && key("cell warm", "n", `failures ${spanName(filters)}`),
        totals.problems > 0 && html("span", {}, mark(true), "has a problem"));
}

/** @param {import("./api.js").Status} status */
function omissions({ rows, cells, totals }) {
    const failures = cells.reduce((total, cell) => total + (cell.failures ?? 0), 0);
    const share = failures < totals.failures
        && `, with ${number(failures)} of the ${counted(totals.failures, "failure")}`;
    return (rows < totals.jobs || share) && html("p", { class: "note" },
        `Showing ${number(rows)} of ${counted(Math.max(rows, totals.jobs), word("job"))}`, share,
        ". The worst were chosen first.");
}

/**
 * @param {import("./api.js").Status} status
 * @param {Filters} filters
 */
export function showMap(status, filters) {
    const { health } = status;
    const jobs = status.jobs.slice(0, status.rows);
    const heading = html("h2", {}, "Jobs and nodes");
    if (jobs.length === 0) {
        show("map", heading, html("p", { class: "note" }, health.as_of ? "No jobs have been seen." : "Not known yet."));
        return;
    }
    const range = rangeOf(filters);
    const cells = jobs.map(() => /** @type {Map<number, Cell>} */ (new Map()));
    for (const cell of status.cells) cells[cell.job].set(cell.column, cell);
    const groups = groupsOf(columnsOf(status.columns, range));
    const columns = groups.flatMap((group) => group.columns);
    // The daemon's order follows the counts of failures, and would shuffle the rows at each refresh.
    const rows = [...jobs.entries()].sort(([, a], [, b]) => Number(!a.problem) - Number(!b.problem)
        || Number(!a.failures) - Number(!b.failures) || byName(jobName(a), jobName(b)));
    const frame = columns.length <= FEW_COLUMNS ? "scroller few" : "scroller";
    show("map", heading,
        legend(status, filters),
        html("div", { class: frame }, html("table", { "data-arrows": "" },
            html("thead", {},
                groups.some((group) => group.heading) && html("tr", { class: "domains" },
                    html("td", { class: "job" }, word(columns.find((each) => each.domain)?.domain ?? "")),
                    ...groups.map((group) => html("th", {
                        class: "edge", scope: "colgroup", colspan: group.columns.length, "data-key": group.key,
                    }, group.heading))),
                html("tr", { class: "nodes" }, html("td", { class: "job" }), ...columns.map(columnHeading))),
            html("tbody", {}, ...rows.map(([index, job]) => jobRow(job, columns, cells[index], range))))),
        omissions(status));
}

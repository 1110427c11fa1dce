// The daemon's routes, and the shapes of their answers. Any string in them may be hostile.

/**
 * @typedef {{scheduler: string, connected: boolean, alloc_url?: string,
 *   words?: Record<string, string>}} Scheduler
 * @typedef {{state: string, summary: string, standby: boolean, release: string, copy?: string,
 *   now: string, as_of?: string, gauge_interval: number, failures_since?: string,
 *   blind_since?: string, unseen: string[], gaps: {scheduler: string, since: string, until: string}[],
 *   failing_receivers: {receiver: string, since: string, error: string}[],
 *   history?: {state: string, summary?: string, kept_since?: string},
 *   serves_messages: boolean, schedulers: Scheduler[]}} Health
 * @typedef {{scheduler?: string, namespace?: string, job?: string, group?: string, task?: string,
 *   node?: string, node_id?: string, reason?: string, alloc_id?: string,
 *   alloc_name?: string, message?: string}} Subject
 * @typedef {{node?: string, node_id: string}} NodeName
 * @typedef {{namespace?: string, job: string}} JobName
 * @typedef {{times: number, since: string}} NodeRecord
 * @typedef {Subject & {kind: string, time: string, summary: string}} Change
 * @typedef {Subject & {id: string, kind: string, summary: string, since: string, until?: string,
 *   ended?: string, domain?: string, domain_value?: string, next?: string, remedy?: string,
 *   shared?: boolean, cause?: string, cause_value?: string, exit_code?: number, signal?: number,
 *   change?: Change, record?: NodeRecord, nodes?: NodeName[], node_count?: number,
 *   job_count?: number}} Problem
 * @typedef {(Problem & {type: "problem"}) | (Change & {type: "change"})
 *   | {type: "gap", since: string, until?: string, summary?: string}} Entry
 * @typedef {{entries: Entry[], more: boolean, kept_since?: string}} Past
 * @typedef {{group: string, task: string, running: number, pending: number, blocked: number,
 *   crash_looping: number}} Task
 * @typedef {Subject & {time: string, metric: string, count?: number, exit_code?: number,
 *   signal?: number}} Failure
 * @typedef {{scheduler: string, namespace?: string, job: string, running?: number,
 *   healthy?: number, desired?: number, failures: number, problem?: string, type?: string,
 *   tasks?: Task[]}} Job
 * @typedef {{scheduler: string, node?: string, node_id: string, state?: string, failures: number,
 *   problem?: string, domain?: string, domain_value?: string, record?: NodeRecord}} ClusterNode
 * @typedef {{node?: string, node_id?: string, state?: string, domain?: string, domain_value?: string,
 *   problem?: string, nodes?: number, rest?: boolean, failures: number}} Place
 * @typedef {{job: number, column: number, failures?: number, running?: number, waiting?: number}} Cell
 * @typedef {{start: string, step: number, steps: number, reasons: Record<string, number[]>,
 *   blind: number[], undated: number, since: string, until?: string}} FailureHistory
 * @typedef {{problems: number, shared: number, jobs: number, nodes: number, allocations: number,
 *   failures: number}} Totals
 * @typedef {{health: Health, totals: Totals, problems: Problem[], jobs: Job[],
 *   notes: {kind: string, summary: string}[],
 *   filter?: {job?: JobName | null, node?: NodeName | null, namespace?: unknown,
 *     domain_value?: unknown, similar?: string[]},
 *   nodes: ClusterNode[], rows: number, columns: Place[], cells: Cell[], history: FailureHistory}} Status
 * @typedef {{failures: Failure[], total: number, thinned?: boolean, cursor?: string}} FailureList
 * @typedef {import("./filters.js").Filters} Filters
 */

const PATIENCE_MS = 8000;
const PAGE_SIZE = 50;
const MOST_ENTRIES = 1000;

/** The daemon is well, but will not take the query. The message says why. */
export class Refusal extends Error {}

/**
 * @param {string} route
 * @param {Record<string, string | number | undefined>} parameters
 */
async function get(route, parameters) {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(parameters)) {
        if (value) query.set(name, `${value}`);
    }
    const reply = await fetch(`api/v1/${route}?${query}`, {
        signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (reply.status === 400) throw new Refusal((await reply.text()).trim());
    if (!reply.ok) throw new Error(`HTTP status ${reply.status}`);
    return reply.json();
}

/** @type {(filters: Filters) => Promise<Status>} */
export const getStatus = (filters) => get("status", filters);

/** @type {(filters: Filters, cursor?: string) => Promise<FailureList>} */
export const getFailures = (filters, cursor) => get("failures", { ...filters, cursor, limit: PAGE_SIZE });

/** @type {(filters: Filters) => Promise<Past>} */
export const getPast = (filters) => get("history", { ...filters, reason: undefined, limit: MOST_ENTRIES });

/** @type {(text: string) => Promise<{jobs: JobName[], nodes: NodeName[]}>} */
export const getNames = (text) => get("search", { q: text });

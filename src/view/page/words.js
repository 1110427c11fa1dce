// Numbers, times and names, as people read them.

/** @type {Record<string, string>} */
const KINDS = {
    shared_cause: "Shared cause",
    bad_domain: "Bad domain",
    bad_node: "Bad node",
    node_down: "Down",
    crash_loop: "Crash loop",
    unhealthy: "Unhealthy",
    blocked: "Blocked",
    unplaced: "Unplaced",
    failed: "Failed",
    below_strength: "Below strength",
    failed_deployment: "Failed deployment",
    missed_runs: "Missed runs",
};

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const MINUTE = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** Puts node-2 before node-10. */
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** @type {import("./api.js").Scheduler[]} */
let schedulers = [];

/** @param {import("./api.js").Health} health */
export function learnWords(health) {
    schedulers = health.schedulers;
}

/**
 * A noun or a reason as the users of that scheduler say it, or else those of the only scheduler.
 * @param {string} ours
 * @param {string} [scheduler]
 */
export function word(ours, scheduler) {
    const speaker = schedulers.find((each) => schedulers.length === 1 || each.scheduler === scheduler);
    return speaker?.words && Object.hasOwn(speaker.words, ours) ? speaker.words[ours] : ours;
}

/**
 * @param {string} kind
 * @param {string} [domain]
 */
export function kindName(kind, domain) {
    return kind === "bad_domain" && domain ? `Bad ${word(domain)}` : KINDS[kind] ?? kind;
}

/** @param {number} value */
export function number(value) {
    return value.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
    return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
    const seconds = Math.max(0, Math.floor(milliseconds / 1000));
    if (seconds < 60) return `${seconds} s`;
    if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
    if (seconds < 48 * 3600) return `${Math.floor(seconds / 3600)} h`;
    return `${Math.floor(seconds / 86400)} days`;
}

/**
 * In the reader's time zone, with the day unless that is today. What is no time is given back.
 * @param {string} time
 */
export function clock(time) {
    const date = new Date(time);
    if (Number.isNaN(date.getTime())) return time;
    const isToday = date.toDateString() === new Date().toDateString();
    return isToday ? TIME.format(date) : `${DAY.format(date)}, ${TIME.format(date)}`;
}

/** @param {number} milliseconds */
export function minute(milliseconds) {
    return MINUTE.format(milliseconds);
}

/** @type {Record<string, number>} */
const UNITS_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/**
 * The milliseconds in an age such as "8h", or NaN if the text is not one.
 * @param {string} text
 */
export function ageOf(text) {
    const [, count, unit] = /^(\d{1,5})([smhd])$/.exec(text) ?? [];
    return Number(count) * UNITS_MS[unit];
}

/** @param {string} time an age or a time, as the URL has it */
function moment(time) {
    return ageOf(time) ? `${duration(ageOf(time))} ago` : clock(time);
}

/**
 * The range of time, as the end of a sentence.
 * @param {{since?: string, until?: string}} filters
 */
export function spanName({ since, until }) {
    if (until) return since ? `from ${moment(since)} to ${moment(until)}` : `in the hour before ${moment(until)}`;
    if (!since || ageOf(since) === UNITS_MS.h) return "in the last hour";
    return ageOf(since) ? `in the last ${duration(ageOf(since))}` : `since ${clock(since)}`;
}

/**
 * How a task ended, if that is known.
 * @param {{exit_code?: number, signal?: number}} end
 */
export function exitName({ exit_code: code, signal }) {
    if (signal) return `signal ${signal}`;
    return code === undefined ? undefined : `exit code ${code}`;
}

/** @param {import("./api.js").NodeRecord} record */
export function recordName({ times, since }) {
    return `${counted(times, "problem")} since ${clock(since)}`;
}

/**
 * The scheduler's message, unless it only repeats the exit code or signal that is shown beside it.
 * @param {string | undefined} message
 */
export function newsIn(message) {
    return message && !/^Exit Code: \d+(, Signal: \d+)?$/.test(message) ? message : undefined;
}

/** @param {{namespace?: string, job?: string}} subject */
export function jobName({ namespace, job = "" }) {
    return namespace && namespace !== "default" ? `${namespace}/${job}` : job;
}

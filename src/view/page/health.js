// The top of the page: how the cluster is, and whether that can be believed.
import { html, overwriting, part, show } from "./dom.js";
import { withTimes } from "./filters.js";
import { subjectName, unknownName } from "./subject.js";
import { clock, counted, duration, spanName, word } from "./words.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./filters.js").Filters} Filters
 * @typedef {{name: string, text: string}} Notice
 */

// A round or two may be late on a busy machine.
const ROUNDS_MISSED = 3;
const GRACE_MS = 5000;

/** @type {Record<string, string>} */
const STATES = { starting: "Starting", blind: "Blind", partial: "Partial view" };

/**
 * The reasons not to believe the page, the gravest first.
 * @param {Status | undefined} status
 * @param {string | undefined} silence why the daemon's last answer did not come
 * @returns {Notice[]}
 */
function doubts(status, silence) {
    if (silence) {
        const shown = status ? ` This is how things stood at ${clock(status.health.now)}.` : "";
        return [{ name: "Stale", text: `tasktally does not answer (${silence}).${shown} Still trying.` }];
    }
    if (!status) return [];
    const { state, summary, now, as_of: asOf, gauge_interval: interval } = status.health;
    const found = state === "ok" ? [] : [{ name: STATES[state] ?? state, text: summary }];
    // Both times are the daemon's, so a wrong clock on this machine does no harm.
    const age = Date.parse(now) - Date.parse(asOf ?? now);
    if (state !== "blind" && age > ROUNDS_MISSED * interval * 1000 + GRACE_MS) {
        found.push({ name: "Stale", text: `The problems were last worked out ${duration(age)} ago.` });
    }
    return found;
}

/**
 * Until the scheduler has been read, a zero means nothing.
 * @param {Status} status
 */
export function isKnown({ health, totals }) {
    return !["starting", "blind"].includes(health.state) || totals.jobs + totals.nodes > 0;
}

/**
 * What to add to a count of failures, if the range begins before the history does.
 * @param {import("./api.js").Health} health
 * @param {Filters} filters
 */
export function caveat(health, filters) {
    const kept = health.failures_since ?? health.history?.kept_since;
    const { since = "" } = withTimes(filters, Date.parse(health.now));
    return kept && Date.parse(kept) > Date.parse(since) ? ` (some may be missing before ${clock(kept)})` : "";
}

/**
 * @param {Status | undefined} status
 * @param {boolean} isDoubtful
 * @param {Filters} filters
 */
function verdict(status, isDoubtful, filters) {
    const count = status && status.totals.problems - status.totals.shared;
    // The problems are always those of the present, whatever the range.
    const when = filters.until ? " now" : "";
    if (count) return { mood: "bad", text: counted(count, "problem") + when };
    if (isDoubtful || !status?.health.as_of) return { mood: "unsure", text: "Cannot tell" };
    const unknown = unknownName(status);
    if (unknown) return { mood: "unsure", text: `No such ${unknown === "domain_value" ? "domain" : word(unknown)}` };
    return { mood: "well", text: `No problems${when}` };
}

/**
 * @param {Status} status
 * @param {Filters} filters
 */
function facts(status, filters) {
    const { health, totals } = status;
    const failures = `${counted(totals.failures, "failure")} ${spanName(filters)}${caveat(health, filters)}`;
    if (!isKnown(status)) return ["Nothing is known of the cluster yet.", totals.failures > 0 && failures];
    if (unknownName(status)) return [];
    const isWhole = !subjectName(status, filters);
    return [
        isWhole && counted(totals.jobs, word("job")),
        isWhole && !health.unseen.includes("nodes") && counted(totals.nodes, "node"),
        isWhole && counted(totals.allocations, `live ${word("allocation")}`),
        failures,
    ];
}

/**
 * @param {Status} status
 * @param {Filters} filters
 */
export function showFacts(status, filters) {
    const { health, notes } = status;
    show("totals", ...facts(status, filters).map((fact) => fact && html("span", {}, fact)));
    show("notes", ...notes.map(({ summary }) => html("span", {}, summary)));
    show("kept", health.history?.state === "memory"
        && `The history is in memory only, and a restart empties it. ${health.history.summary ?? ""}`);
    show("source", [
        ...health.schedulers.map((each) => each.scheduler + (each.connected ? "" : " (not connected)")),
        health.copy,
        health.release,
        health.as_of && `as of ${clock(health.as_of)}`,
    ].filter(Boolean).join(" · "));
}

/**
 * @param {{status: Status, filters: Filters, refusal?: string} | undefined} view
 * @param {string | undefined} silence
 */
export function showHealth(view, silence) {
    const { status, refusal, filters = {} } = view ?? {};
    const found = doubts(status, silence);
    const { mood, text } = verdict(status, found.length > 0, filters);
    /** @type {(name: string, words: string, style?: string) => Element} */
    const notice = (name, words, style = "notice") =>
        html("p", { class: style }, html("strong", {}, name), " ", words);
    const health = status?.health;
    // The page needs no receiver, so these cast no doubt on it.
    const unsent = (health?.failing_receivers ?? []).map(({ receiver, since, error }) => ({
        name: "Not sending",
        text: `Sending to ${receiver} has failed since ${clock(since)}: ${error}. `
            + "Graphs and alerts there may be out of date.",
    }));
    const warnings = [...found, ...unsent];
    overwriting(() => {
        show("notices", ...warnings.map((each) => notice(each.name, each.text)),
            // A gap is over, so it casts no doubt on the present. In any other state, the summary is shown already.
            health?.state === "ok" && health.gaps.length > 0 && notice("Gap", health.summary),
            health?.standby
                && notice("Standby", "This copy watches the cluster, but another sends the metrics.", "standby notice"),
            refusal && notice("Bad filter", `${refusal}. This is the whole cluster, in the last hour.`));
        show("headline", text);
    });
    document.body.dataset.mood = mood;
    document.body.classList.toggle("doubtful", found.some(({ name }) => name === "Stale" || name === STATES.blind));
    // The subject is read back from the page, where its hidden characters have been spelled out.
    document.title = [warnings[0]?.name, text, part("subject").textContent, "tasktally"].filter(Boolean).join(" · ");
}

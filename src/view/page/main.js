// Asks the daemon again and again, shows what it says, and follows the reader's clicks.
import { getFailures, getPast, getStatus, Refusal } from "./api.js";
import { copyCommand } from "./commands.js";
import { overwriting, part } from "./dom.js";
import { showFailures } from "./failures.js";
import { address, currentState, pastOf, showFilters, withTimes } from "./filters.js";
import { showFacts, showHealth } from "./health.js";
import { showHistory } from "./history.js";
import { moveByKey, settleTabStops } from "./keys.js";
import { showMap } from "./map.js";
import { endingAfter, showPast, showRecords } from "./past.js";
import { arrive, keepPlace } from "./place.js";
import { showProblems } from "./problems.js";
import { closeSearch } from "./search.js";
import { showSubject, unknownName } from "./subject.js";
import { showTimeline } from "./timeline.js";
import { learnWords } from "./words.js";

/**
 * @typedef {import("./filters.js").State} State
 * @typedef {State & {status: import("./api.js").Status, past: import("./api.js").Past,
 *   list: import("./api.js").FailureList, refusal?: string}} View
 *   A state with the daemon's answers to it. They are shown together or not at all, so that no
 *   answer ever stands under filters that it was not made for.
 */

const LEAST_PAUSE_S = 1;
const LONGEST_PAUSE_S = 5;
const SCROLL_REST_MS = 200;

/** @type {View | undefined} */
let view;
/** @type {(() => void) | undefined} what to do once the view that the reader asked for is shown */
let onArrival;
/** How far the daemon's clock is ahead of this machine's. */
let skew = 0;
let latestAsked = 0;
let latestAnswered = 0;
let timer = 0;
let scrollTimer = 0;

/** @param {State} state */
function question({ filters, paused, cursor }) {
    return address({ filters, paused, cursor, open: [] });
}

/**
 * @param {State} state
 * @returns {Promise<View>}
 */
async function ask(state) {
    const now = Date.now() + skew;
    const filters = withTimes(state.filters, now);
    const [status, past] = await Promise.all([getStatus(filters), getPast(withTimes(pastOf(state.filters), now))]);
    // Failures can be learned of late, so a paused list would move if it were asked for again.
    const held = state.paused && view && question(view) === question(state) && view.list;
    // The daemon widens an old range to whole steps, and the list must count what the chart does.
    const { since, until } = state.paused ? withTimes(state.filters, Date.parse(state.paused) || now) : status.history;
    const list = held || await getFailures({ ...filters, since, until: until ?? state.paused }, state.cursor);
    return { ...state, status, past, list };
}

/**
 * A bad link must not hide an incident.
 * @param {unknown} error
 * @returns {Promise<View>}
 */
async function askWithoutFilters(error) {
    if (!(error instanceof Refusal)) throw error;
    return { ...await ask({ filters: {}, open: [] }), refusal: error.message };
}

/** @param {View} shown */
function render(shown) {
    const { status, past, list, filters } = shown;
    showFilters(currentState().filters);
    showSubject(status, filters);
    showFacts(status, filters);
    showHealth(shown, undefined);
    showProblems(status);
    showPast(status, past, pastOf(filters));
    showRecords(status);
    showTimeline(status, endingAfter(status.history.since, past), filters);
    showHistory(status, filters);
    showMap(status, filters);
    showFailures(list, status, shown);
    document.body.classList.toggle("nameless", Boolean(unknownName(status)));
    settleTabStops();
}

/** @param {View} shown */
function present(shown) {
    const then = onArrival;
    onArrival = undefined;
    part("view").removeAttribute("aria-busy");
    if (then) overwriting(() => render(shown));
    else render(shown);
    then?.();
}

/** @param {unknown} error */
function explain(error) {
    if (error instanceof TypeError) return "no connection";
    if (error instanceof SyntaxError) return "the reply is not JSON";
    if (error instanceof DOMException) return "timed out";
    return error instanceof Error ? error.message : String(error);
}

async function refresh() {
    clearTimeout(timer);
    const turn = ++latestAsked;
    const answer = await ask(currentState()).catch(askWithoutFilters).catch(explain);
    // A click may have asked again meanwhile. Silence counts all the same, or clicks would hide it.
    if (typeof answer === "string" && turn > latestAnswered) showHealth(view, answer);
    if (turn !== latestAsked) return;

    const interval = view?.status.health.gauge_interval ?? LEAST_PAUSE_S;
    timer = setTimeout(refresh, 1000 * Math.min(Math.max(interval, LEAST_PAUSE_S), LONGEST_PAUSE_S));
    if (typeof answer === "string") return;
    const { health } = answer.status;
    // A page on a wall outlives upgrades, and should run the script that goes with the daemon.
    if (view && view.status.health.release !== health.release) location.reload();
    latestAnswered = turn;
    skew = Date.parse(health.now) - Date.now();
    learnWords(health);
    present(view = answer);
}

/** @param {() => void} then */
function followAddress(then = () => arrive(currentState().place)) {
    onArrival = then;
    part("view").setAttribute("aria-busy", "true");
    overwriting(() => showFilters(currentState().filters));
    refresh();
}

/** @param {MouseEvent} event */
function handleClick(event) {
    const target = /** @type {Element} */ (event.target);
    if (target.matches(".copy")) copyCommand(target);
    const link = target.closest("a[data-link]");
    // With a modifier, the browser opens the link in a new tab or window.
    const isModified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (link ? !isModified : !target.closest("#search")) closeSearch();
    if (!link || isModified) return;
    event.preventDefault();
    if (!onArrival) keepPlace();
    const next = new URL(link.getAttribute("href") ?? "", location.href);
    // Unfolding a list is no step for Back to undo.
    if (next.href === location.href || link.matches(".fold")) history.replaceState(null, "", next);
    else history.pushState(null, "", next);
    const stays = link.getAttribute("data-link") === "stay";
    followAddress(() => {
        if (!stays || !link.isConnected) part("headline").focus({ preventScroll: true });
        if (!stays) arrive(currentState().place);
        keepPlace();
    });
}

document.addEventListener("click", handleClick);
document.addEventListener("keydown", moveByKey);
// Browsers slow the timers of a hidden tab, so what it shows may be old.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("scroll", () => {
    clearTimeout(scrollTimer);
    scrollTimer = setTimeout(() => onArrival || keepPlace(), SCROLL_REST_MS);
});
addEventListener("popstate", () => followAddress());
followAddress();

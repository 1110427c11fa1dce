// The axis of time that the timeline and the chart share, and what both draw along it.
import { html, svg } from "./dom.js";
import { leadsTo } from "./filters.js";
import { clock, minute } from "./words.js";

/**
 * Times are in milliseconds.
 * @typedef {{from: number, to: number}} Span
 * @typedef {Span & {count: number, title: string, filters: Filters, landing?: string}} Bar
 * @typedef {import("./filters.js").Filters} Filters
 */

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const TICK_SPACINGS = [MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 3 * HOUR,
    6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 3 * DAY, 7 * DAY];
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
// A phone has room for no more labels.
const MOST_TICKS = 5;
// These are shares of the whole width or height.
const ROOM_FOR_A_LABEL = 0.06;
const LEAST_WIDTH = 0.005;
const LEAST_HEIGHT = 0.1;

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(2)}%`;

/** @param {number} time */
export const timestamp = (time) => new Date(time).toISOString().replace(".000", "");

/** @param {Span} span */
export const spanInWords = ({ from, to }) => `${clock(timestamp(from))} to ${clock(timestamp(to))}`;

/**
 * The same filters, over this span alone.
 * @param {Filters} filters
 * @param {Span} span
 * @returns {Filters}
 */
export const during = (filters, { from, to }) => ({ ...filters, since: timestamp(from), until: timestamp(to) });

/**
 * The reader's range of time, for a link to another job or node.
 * @param {Filters} filters
 * @returns {Filters}
 */
export const rangeOf = ({ since, until }) => ({ since, until });

export class Axis {
    /** @param {import("./api.js").FailureHistory} history */
    constructor({ start, step, steps }) {
        this.step = 1000 * step;
        this.from = Date.parse(start);
        this.to = this.from + steps * this.step;
        /** @type {Span[]} */
        this.steps = Array.from({ length: steps }, (_, index) =>
            ({ from: this.from + index * this.step, to: this.from + (index + 1) * this.step }));
        this.ticks = this.roundTimes();
    }

    /** Times that are round on the reader's clock, and not too near an end to be labelled. */
    roundTimes() {
        const least = (this.to - this.from) / MOST_TICKS;
        const spacing = TICK_SPACINGS.find((each) => each >= least) ?? DAY * Math.ceil(least / DAY);
        /** @param {number} time */
        const zone = (time) => MINUTE * new Date(time).getTimezoneOffset();
        const first = Math.ceil((this.from - zone(this.from)) / spacing) * spacing;
        return Array.from({ length: MOST_TICKS }, (_, index) => first + index * spacing)
            .map((local) => local + zone(local + zone(local)))
            .filter((time) => this.share(time) > ROOM_FOR_A_LABEL && this.share(time) < 1 - ROOM_FOR_A_LABEL);
    }

    /** @param {number} time */
    share(time) {
        return Math.min(Math.max((time - this.from) / (this.to - this.from), 0), 1);
    }

    /** @param {number} time */
    x(time) {
        return percent(this.share(time));
    }

    /**
     * The attributes of a rectangle. A minute in two weeks must still be seen.
     * @param {Span} span
     */
    across({ from, to }) {
        const width = Math.max(this.share(to) - this.share(from), LEAST_WIDTH);
        return { x: percent(Math.min(this.share(from), 1 - width)), width: percent(width), height: "100%" };
    }

    /**
     * One row's drawing, over the ticks and the spans of which nothing is known.
     * @param {Span[]} unseen
     * @param {import("./dom.js").Child[]} shapes
     */
    track(unseen, ...shapes) {
        return svg("svg", { class: "track" },
            svg("g", { class: "veil" }, ...unseen.map((span) => svg("rect", { class: "unseen", ...this.across(span) },
                svg("title", {}, `Not seen: ${spanInWords(span)}`)))),
            svg("g", {}, ...this.ticks.map((time) =>
                svg("line", { class: "tick", x1: this.x(time), x2: this.x(time), y2: "100%" }))),
            ...shapes);
    }

    /**
     * @param {Bar} bar
     * @param {number} peak the count that fills the row's height
     */
    bar({ count, title, filters, landing, ...span }, peak) {
        const height = Math.max(count / peak, LEAST_HEIGHT);
        const body = this.across({ from: span.from, to: span.to - (span.to - span.from) / 5 });
        return svg("a", { ...leadsTo(filters, landing), "data-key": span.from },
            svg("title", {}, title),
            svg("rect", { class: "target", ...this.across(span) }),
            svg("rect", { class: "bar", ...body, y: percent(1 - height), height: percent(height) }));
    }

    labels() {
        /** @param {number} time */
        const label = (time) => (time === new Date(time).setHours(0, 0) ? DATE.format(time) : minute(time));
        return html("div", { class: "axis" }, svg("svg", { "aria-hidden": "true" },
            ...this.ticks.map((time) => svg("text", { x: this.x(time), y: "80%" }, label(time)))));
    }
}

/** @type {(look: string, meaning: string) => Element} */
export const swatch = (look, meaning) => html("span", {}, html("span", { class: `swatch ${look}` }), meaning);

// Short labels for long names, which still tell the names apart.
import { word } from "./words.js";

const LONGEST = 18;

/**
 * The runs of a name's words that are short enough, the best first. Clouds put what differs at the
 * end of the host's name, so those runs come first, and the ones from its DNS domain last.
 * @param {string} name
 */
function shortForms(name) {
    if (name.length <= LONGEST) return [name];
    const words = name.match(/[-._]*[^-._]{1,12}/gu) ?? [name];
    const domainAt = words.findIndex((each, index) => index > 0 && /^\.\D/.test(each));
    const host = domainAt < 0 ? words.length : domainAt;
    const ends = words.map((_, index) => (index < host ? host - index : index + 1));
    return ends.map((end) => {
        let start = end - 1;
        while (start > 0 && words.slice(start - 1, end).join("").length <= LONGEST) start--;
        const run = words.slice(start, end).join("");
        return `${start > 0 ? run.replace(/^[-._]*/, "…") : run}${end < words.length && end !== host ? "…" : ""}`;
    });
}

/**
 * A name that no short form tells from the others stays whole.
 * @param {string[]} names
 * @returns {Map<string, string>} the label of each
 */
export function shortLabels(names) {
    const forms = new Map(names.map((name) => [name, shortForms(name)]));
    /** @type {Map<string, number>} */
    const uses = new Map();
    for (const form of [...forms.values()].flatMap((own) => [...new Set(own)])) {
        uses.set(form, (uses.get(form) ?? 0) + 1);
    }
    return new Map([...forms].map(([name, own]) => [name, own.find((form) => uses.get(form) === 1) ?? name]));
}

/**
 * "rack r2", but not "rack rack-2".
 * @param {string} domain
 * @param {string} value
 */
export const domainName = (domain, value) => (value.startsWith(word(domain)) ? value : `${word(domain)} ${value}`);

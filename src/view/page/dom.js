// Makes elements, and brings the page up to date without disturbing its reader.

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number | false | undefined>} Attributes
 */

// The two joiners are spared, since emoji and some scripts need them, and they reorder nothing.
const UNSEEN = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const SPOKEN_ATTRIBUTES = ["title", "aria-label"];
// This records where the reader has been, so a refresh leaves it alone.
const READERS_ATTRIBUTE = "tabindex";

/** Whether what the reader is using is spared, even if it is out of date. */
let isSparing = true;

/**
 * Spells out control characters and direction marks, with which one name could pass for another.
 * @param {string} text
 */
function visible(text) {
    return text.replace(UNSEEN, (mark) => `\\u${mark.codePointAt(0)?.toString(16).padStart(4, "0")}`);
}

/**
 * All text reaches the page through here, and only ever as a text node or an attribute's value.
 * @param {Element} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (value === false || value === undefined) continue;
        element.setAttribute(name, SPOKEN_ATTRIBUTES.includes(name) ? visible(`${value}`) : `${value}`);
    }
    for (const child of children) {
        if (child) element.append(typeof child === "string" ? visible(child) : child);
    }
    return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => Element} */
export const html = (tag, attributes = {}, ...children) =>
    fill(document.createElement(tag), attributes, children);

/** @type {typeof html} */
export const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export function part(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Makes the part with that ID hold these children. Nodes that are there already are kept and
 * changed in place, so focus, selection and scrolling survive. Siblings that come, go or change
 * places need a `data-key`.
 * @param {string} id
 * @param {Child[]} children
 */
export function show(id, ...children) {
    patchChildren(part(id), html("div", {}, ...children));
}

/**
 * Calls `draw`, and lets it replace even what is in use. That is for what the reader has asked
 * for, and for warnings.
 * @param {() => void} draw
 */
export function overwriting(draw) {
    const wasSparing = isSparing;
    isSparing = false;
    try {
        draw();
    } finally {
        isSparing = wasSparing;
    }
}

/** @param {Node} node */
function identity(node) {
    if (!(node instanceof Element)) return node.nodeName;
    return `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0] ?? ""}`;
}

/** @param {Node} node */
function isSelected(node) {
    const selection = getSelection();
    return selection?.type === "Range" && selection.getRangeAt(0).intersectsNode(node);
}

/** @param {Node} node */
function isInUse(node) {
    return node.contains(document.activeElement) || isSelected(node);
}

/**
 * Selected text must not change, nor a command that the reader is about to copy.
 * @param {Node} node
 */
function isBeingCopied(node) {
    if (!(node instanceof Element)) return isSelected(node);
    if (node.matches(".command")) return isInUse(node) || node.matches(":hover");
    return !node.firstElementChild && isSelected(node);
}

/**
 * @param {Element} parent
 * @param {Element} model
 */
function patchChildren(parent, model) {
    /** @type {Map<string, ChildNode[]>} */
    const spare = new Map();
    for (const node of parent.childNodes) {
        const key = identity(node);
        if (!spare.get(key)?.push(node)) spare.set(key, [node]);
    }
    const wanted = [...model.childNodes].map((fresh) => {
        const kept = spare.get(identity(fresh))?.shift();
        if (kept) patchNode(kept, fresh);
        return kept ?? fresh;
    });
    // What is over but still in use stays where it is, marked, until the reader lets go of it.
    const lingering = new Set();
    for (const node of [...spare.values()].flat()) {
        if (isSparing && node instanceof Element && isInUse(node)) {
            node.setAttribute("data-gone", "");
            lingering.add(node);
        } else {
            node.remove();
        }
    }
    for (const node of lingering) wanted.splice([...parent.childNodes].indexOf(node), 0, node);

    let next = parent.firstChild;
    for (const node of wanted) {
        // A node that is moved loses focus and selection. So those in its way are taken out
        // instead, and put back when their turn comes.
        if (node !== next && node.parentNode === parent && isInUse(node)) {
            while (next && next !== node) {
                const obstacle = next;
                next = next.nextSibling;
                obstacle.remove();
            }
        }
        if (node === next) next = node.nextSibling;
        else parent.insertBefore(node, next);
    }
}

/**
 * @param {Node} node
 * @param {Node} model
 */
function patchNode(node, model) {
    if (node.isEqualNode(model) || (isSparing && isBeingCopied(node))) return;
    if (!(node instanceof Element && model instanceof Element)) {
        node.nodeValue = model.nodeValue;
        return;
    }
    for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
        const value = model.getAttribute(name);
        if (name === READERS_ATTRIBUTE || value === node.getAttribute(name)) continue;
        const wouldFoldAway = name === "hidden" && value !== null;
        if (isSparing && wouldFoldAway && (isInUse(node) || node.matches(":hover"))) continue;
        if (value === null) node.removeAttribute(name);
        else node.setAttribute(name, value);
    }
    patchChildren(node, model);
}

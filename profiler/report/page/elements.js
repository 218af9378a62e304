// Numbers as the text report words them, and elements. Text only ever becomes a text node, so a name cannot be markup.
'use strict';

/** @typedef {Node|string|null} Child */

/** @param {number} value */
function threeDigits(value) { return value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2); }

/** @param {number} bytes */
function formatBytes(bytes) {
    const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
    let unit = 0;
    for (; bytes >= 1023.5 && unit < units.length - 1; ++unit) bytes /= 1024;
    return `${unit === 0 ? Math.round(bytes) : threeDigits(bytes)} ${units[unit]}`;
}

/** @param {number} seconds */
function formatSeconds(seconds) {
    if (seconds === 0) return '0 s';
    if (seconds >= 0.9995) return `${threeDigits(seconds)} s`;
    return seconds >= 0.9995e-3 ? `${threeDigits(seconds * 1e3)} ms` : `${threeDigits(seconds * 1e6)} us`;
}

/** @param {number} count */
function formatCount(count) { return Math.round(count).toLocaleString('en-US'); }

/** @param {number} share */
function formatShare(share) { return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`; }

/** @param {number[]} values */
function sum(values) { return values.reduce((total, value) => total + value, 0); }

/** @param {number[]} values */
function highest(values) { return values.reduce((most, value) => Math.max(most, value), 0); }

/**
 * @template {Element} Made
 * @param {Made} made
 * @param {Record<string, string|number>} attributes
 * @param {Child[]} children
 */
function filled(made, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
    for (const child of children) {
        if (child !== null) made.append(child);
    }
    return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string|number>} attributes
 * @param {...Child} children
 */
function element(tag, attributes, ...children) { return filled(document.createElement(tag), attributes, children); }

/**
 * @param {string} id
 * @param {string} title
 * @param {string} caption
 * @param {...Child} children
 */
function section(id, title, caption, ...children) {
    return element('section', {id}, element('h2', {}, title), element('p', {class: 'faint'}, caption), ...children);
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {boolean} named whether the first column holds names from the program
 */
function plainTable(headings, rows, named = false) {
    const head = element('tr', {}, ...headings.map(heading => element('th', {}, heading)));
    /** @type {(cell: Child, column: number) => HTMLElement} */
    const data = (cell, column) =>
        element('td', named && column === 0 ? {class: 'name', title: String(cell)} : {}, cell);
    const body = rows.map(row => element('tr', {}, ...row.map(data)));
    return element('div', {class: 'scrolls'}, filled(element('table', {}, head), {}, body));
}

/** @param {string} colour */
function swatch(colour) { return element('span', {class: 'swatch', style: `background: ${colour}`}); }

/**
 * A labelled list to choose from.
 * @param {string} label
 * @param {string[]} choices
 * @param {(index: number) => void} choose
 */
function chooser(label, choices, choose) {
    const list = element('select', {}, ...choices.map(choice => element('option', {}, choice)));
    list.addEventListener('change', () => choose(list.selectedIndex));
    return element('label', {}, `${label} `, list);
}

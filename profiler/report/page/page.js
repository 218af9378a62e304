// Lays out the page from the report that html.cpp wrote.
'use strict';

/**
 * @typedef {{allocations: number, bytes: number, peak_bytes: number, at_peak_bytes: number}} Totals
 * @typedef {{function: string, file?: string, line?: number, is_wrapper?: boolean}} Place
 * @typedef {Place & {name: string, module: string, is_runtime: boolean, inlined?: Place[]}} StackFrame
 * @typedef {{name: string, reads: number, writes: number, threads: number, nodes: number[]}} UseInPhase
 * @typedef {{label: string, amount: string}} Source
 * @typedef {{level: string, title: string, text: string, functions: Source[], sites: string[]}} Finding
 * @typedef {{short: {bytes: number, peak_bytes: number}, long: {bytes: number, peak_bytes: number}}} Footprints
 * @typedef {{status: string, after: Totals, change: Totals}} Change
 */

/**
 * @typedef {object} SiteDetails
 * @property {string} id
 * @property {string} label
 * @property {string} distinction what tells it from others with its label
 * @property {string} lifetime
 * @property {number} imbalance
 * @property {number[]} frames
 * @property {number} origin
 * @property {number} [reads]
 * @property {number} [writes]
 * @property {UseInPhase[]} [phases]
 * @property {string} use
 * @property {string} place
 * @property {string} rule
 */

/**
 * @typedef {object} ReportDetails
 * @property {string} command
 * @property {boolean} exact
 * @property {boolean} access
 * @property {string[]} warnings
 * @property {string} program
 * @property {number} seconds
 * @property {number} process_count
 * @property {number} rank_count
 * @property {{ranks: string, peak_bytes: number}[]} rank_peaks
 * @property {string} by
 * @property {boolean} at_peak
 * @property {Totals & {sites: number}} left_out the sites for which the page has no room
 * @property {number} imbalance
 * @property {Finding[]} findings
 * @property {?number} iterations
 * @property {boolean} iterations_estimated
 * @property {{first: number, count: number, allocations: number, frees: number}[]} per_iteration
 * @property {Footprints & {bins: (Footprints & {name: string})[], short_share_of_blocks: number}} sizes
 * @property {{name: string, seconds: number, share: number, bytes_per_second: ?number}[]} phases
 * @property {{step_seconds: number, bytes: number[], sites: {id: string, bytes: number[]}[]}} over_time
 * @property {Change & {command: string, warnings: string[], changed: number, functions: (Change & {function:
 * string})[]}} [diff]
 * @property {{iterations: string, short_life: string, phases: string}} wording
 * @property {Placement} [placement]
 * @property {Site[]} sites
 * @property {StackFrame[]} frames
 */

/**
 * @typedef {Totals & SiteDetails} Site
 * @typedef {Totals & ReportDetails} Report
 */

/**
 * The functions with the highest peaks each have a colour, the same all over the page.
 * @param {Report} report
 */
function coloursOf(report) {
    /** @type {Map<string, number>} */
    const peaks = new Map();
    for (const site of report.sites) peaks.set(site.label, (peaks.get(site.label) || 0) + site.peak_bytes);
    const leaders = [...peaks].sort((a, b) => b[1] - a[1]).slice(0, 8);
    return new Map(leaders.map(([label], i) => [label, `var(--c${i})`]));
}

/** @param {Report} report */
function pageHeader(report) {
    document.title = `Memory of ${report.program}`;
    const [count, noun] = report.rank_count > 1 ? [report.rank_count, 'ranks'] : [report.process_count, 'processes'];
    const iterations = report.iterations === null ? 'no' : formatCount(report.iterations);
    const figures = [
        [formatBytes(report.peak_bytes), 'objects at their peak'],
        [formatBytes(report.bytes), 'allocated in all'],
        [formatCount(report.allocations), report.exact ? 'blocks' : 'blocks, by sampling'],
        [
            (report.iterations_estimated ? 'about ' : '') + iterations,
            report.iterations === null ? 'iterations found' : 'iterations'
        ],
        [formatSeconds(report.seconds), 'run time'],
        [formatCount(count), count === 1 ? 'process' : noun],
    ];
    return element(
        'header', {}, element('h1', {}, document.title), element('code', {class: 'faint'}, report.command),
        element(
            'div', {class: 'figures'},
            ...figures.map(([value, what]) => element('div', {}, element('b', {}, value), what))));
}

/**
 * @param {Report} report
 * @param {SiteTable} table
 */
function findingSection(report, table) {
    /** @type {(title: string, texts: string[]) => Finding[]} */
    const warnings = (title, texts) =>
        texts.map(text => ({level: 'warning', title, text: `Note that ${text}.`, functions: [], sites: []}));
    const findings =
        warnings('Mind this profile.', report.warnings)
            .concat(warnings('Mind the earlier profile.', report.diff ? report.diff.warnings : []), report.findings);
    const items = findings.map(({level, title, text, functions, sites}) => {
        const count = sites.length === 1 ? '1 site' : `${formatCount(sites.length)} sites`;
        const link = element('a', {href: '#sites'}, count);
        link.addEventListener('click', () => table.showOnly(sites));
        const sources = functions.map(({label: name, amount}) => {
            const named = element('code', {title: name}, swatch(table.colourOf(name)), name);
            return element('div', {class: 'source'}, element('span', {}, amount), named);
        });
        return element(
            'div', {class: `finding ${level}`}, element('b', {}, title), ' ', sites.length ? link : null,
            element('div', {}, text), ...sources);
    });
    return element(
        'section', {id: 'findings'}, element('h2', {}, 'Findings'), element('div', {class: 'columns'}, ...items));
}

/** @param {Report} report */
function showReport(report) {
    const colours = coloursOf(report);
    /** @param {string} label */
    const colourOf = label => colours.get(label) || 'var(--other)';
    const table = new SiteTable(report, colourOf);
    const figures = [iterationSection(report), sizeSection(report), phaseSection(report), rankSection(report)];
    filled(document.body, {}, [
        pageHeader(report),
        report.placement ? placementSection(report.placement) : null,
        findingSection(report, table),
        diffSection(report),
        overTimeSection(report, colours),
        element('div', {class: 'pair'}, ...figures),
        flameSection(report, colourOf),
        table.section,
    ]);
}

/** @param {Report | {placement: Placement}} data a run's summary may come without a profile */
function showPage(data) {
    if ('sites' in data) return showReport(data);
    document.title = 'Placement of a run';
    document.body.append(element('h1', {}, document.title), placementSection(data.placement));
}

const reportData = document.getElementById('report');
if (reportData) showPage(JSON.parse(reportData.textContent || ''));

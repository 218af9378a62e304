// The table of sites: it sorts and filters, and a row opens to its stack and its rule.
'use strict';

/** @typedef {{title: string, key: (site: Site) => number|string, text: (site: Site) => string}} Column */

/**
 * @param {string} title
 * @param {(site: Site) => number} key
 * @param {(value: number) => string} format
 * @returns {Column}
 */
function numberColumn(title, key, format) { return {title, key, text: site => format(key(site))}; }

/**
 * @param {string} title
 * @param {(site: Site) => string} key
 * @returns {Column}
 */
function wordColumn(title, key) { return {title, key, text: key}; }

/** @param {Report} report */
function siteColumns(report) {
    const columns = [
        wordColumn(report.by === 'function' ? 'Function' : 'Line', site => site.label),
        numberColumn('Peak', site => site.peak_bytes, formatBytes),
        numberColumn('At the peak of all', site => site.at_peak_bytes, formatBytes),
        numberColumn('Allocated', site => site.bytes, formatBytes),
        numberColumn('Blocks', site => site.allocations, formatCount),
        wordColumn('Life', site => site.lifetime),
    ];
    if (report.rank_count > 1) {
        columns.push(numberColumn('Imbalance', site => site.imbalance, value => `${value.toFixed(2)}\u00d7`));
    }
    if (report.access) {
        columns.push(
            numberColumn('Reads', site => site.reads || 0, formatCount),
            numberColumn('Writes', site => site.writes || 0, formatCount), wordColumn('Use', site => site.use));
    }
    columns.push(wordColumn('Place', site => site.place));
    return columns;
}

/**
 * @param {Report} report
 * @param {Site} site
 */
function stackList(report, site) {
    /** @param {Place} place */
    const source = place => place.file ? ` ${place.file.replace(/.*\//, '')}:${place.line}` : '';
    const items = site.frames.flatMap((index, depth) => {
        const frame = report.frames[index];
        /** @type {(name: string, remark: string) => HTMLElement} */
        const item = (name, remark) => element(
            'li', {class: depth < site.origin ? 'name faint' : 'name'}, name,
            element('span', {class: 'faint'}, remark));
        const module = frame.function ? ` in ${frame.module.replace(/.*\//, '')}` : '';
        return (frame.inlined || [])
            .map(inlined => item(inlined.function, `${source(inlined)} (inlined)`))
            .concat(item(frame.name, source(frame) || module));
    });
    return element('ol', {}, ...items);
}

/**
 * @param {Report} report
 * @param {Site} site
 * @param {number} columns
 */
function detailRow(report, site, columns) {
    const rule = element('pre', {class: 'rule'}, site.rule);
    const copy = element('button', {}, 'Copy the rule');
    copy.addEventListener('click', () => {
        const selection = getSelection();
        if (selection) selection.selectAllChildren(rule);
        // The newer clipboard interface is missing on pages that come over plain HTTP.
        copy.textContent = document.execCommand('copy') ? 'Copied' : 'Selected: now copy it';
    });
    const stack = element('div', {}, element('b', {}, `Site ${site.id}`), stackList(report, site));
    const uses = (site.phases || [])
                     .map(
                         use =>
                             [use.name, formatCount(use.reads), formatCount(use.writes), String(use.threads),
                              use.nodes.join(', ')]);
    if (uses.length) stack.append(plainTable(['Phase', 'Reads', 'Writes', 'Threads', 'Nodes'], uses, true));
    const advice = element('div', {}, element('b', {}, 'Its rule'), rule, copy);
    return element(
        'tr', {class: 'detail'}, element('td', {colspan: columns}, element('div', {class: 'pair'}, stack, advice)));
}

/** @param {Report} report */
function describeLeftOut(report) {
    const {sites, bytes, at_peak_bytes: atPeak} = report.left_out;
    if (sites === 0) return '';
    return ` The page leaves out the ${formatCount(sites)} smallest, which allocated ${formatBytes(bytes)} and held ` +
        `${formatBytes(atPeak)} at the peak of all; --format json has all.`;
}

class SiteTable {
    /**
     * @param {Report} report
     * @param {(label: string) => string} colourOf
     */
    constructor(report, colourOf) {
        this.report = report;
        this.colourOf = colourOf;
        this.columns = siteColumns(report);
        this.sorted = this.columns[report.at_peak ? 2 : 1];
        this.rising = false;
        this.limit = 20;
        /** @type {?Set<string>} the sites of a finding, while only those are shown */
        this.chosen = null;
        this.searched = new Map(report.sites.map(site => {
            const names = site.frames.map(index => `${report.frames[index].name} ${report.frames[index].file || ''}`);
            return [site, [site.id, site.label, site.lifetime, site.use, site.place, ...names].join(' ').toLowerCase()];
        }));

        const hint = 'Filter by function, caller, file, id, life, use or place';
        this.filter = element('input', {type: 'search', placeholder: hint, 'aria-label': hint});
        this.filter.addEventListener('input', () => this.showOnly(null));
        this.count = element('span', {class: 'faint', id: 'count'});
        this.everything = element('button', {}, 'All sites');
        this.everything.addEventListener('click', () => this.showOnly(null));
        this.more = element('button', {}, 'Show more');
        this.more.addEventListener('click', () => {
            this.limit *= 5;
            this.draw();
        });
        this.headings = this.columns.map(column => this.heading(column));
        this.body = element('tbody', {});
        this.section = section(
            'sites', 'Sites',
            'A site is a call stack. Click one for that stack, and for a rule to paste into a policy.' +
                describeLeftOut(report),
            element('div', {class: 'controls'}, this.filter, this.count, this.everything),
            element(
                'div', {class: 'scrolls'},
                element('table', {}, element('thead', {}, element('tr', {}, ...this.headings)), this.body)),
            element('div', {class: 'controls'}, this.more));
        this.draw();
    }

    /** @param {?string[]} ids null for all */
    showOnly(ids) {
        this.chosen = ids && new Set(ids);
        if (ids) this.filter.value = '';
        this.draw();
    }

    /** @param {Column} column */
    heading(column) {
        const button = element('button', {}, column.title);
        button.addEventListener('click', () => {
            this.rising = column === this.sorted ? !this.rising : column.key === column.text;
            this.sorted = column;
            this.draw();
        });
        return element('th', {}, button);
    }

    /** @param {Site} site */
    row(site) {
        const caller = callersOf(this.report, site)[1];
        const remark = site.distinction || (caller ? ` < ${caller}` : '');
        const name = element(
            'td', {class: 'name', title: site.label}, swatch(this.colourOf(site.label)), site.label,
            element('span', {class: 'faint', title: remark}, remark));
        const cells = this.columns.slice(1).map(column => element('td', {}, column.text(site)));
        const row = element('tr', {class: 'site', tabindex: 0, 'aria-expanded': 'false'}, name, ...cells);
        /** @type {?HTMLElement} */
        let detail = null;
        const toggle = () => {
            if (detail) detail.remove();
            detail = detail ? null : detailRow(this.report, site, this.columns.length);
            if (detail) row.after(detail);
            row.setAttribute('aria-expanded', String(detail !== null));
        };
        row.addEventListener('click', toggle);
        row.addEventListener('keydown', event => event.key === 'Enter' && toggle());
        return row;
    }

    draw() {
        const words = this.filter.value.toLowerCase().split(/\s+/);
        const sites = this.report.sites.filter(
            site => (!this.chosen || this.chosen.has(site.id)) &&
                words.every(word => (this.searched.get(site) || '').includes(word)));
        const key = this.sorted.key;
        sites.sort((a, b) => (key(a) < key(b) ? -1 : key(a) > key(b) ? 1 : 0) * (this.rising ? 1 : -1));
        this.body.replaceChildren();
        for (const site of sites.slice(0, this.limit)) this.body.append(this.row(site));

        this.headings.forEach(heading => heading.removeAttribute('aria-sort'));
        this.headings[this.columns.indexOf(this.sorted)].setAttribute(
            'aria-sort', this.rising ? 'ascending' : 'descending');
        this.count.textContent = `${formatCount(sites.length)} of ${formatCount(this.report.sites.length)} sites, ` +
            `with ${formatBytes(sum(sites.map(site => site.bytes)))} allocated`;
        this.more.hidden = sites.length <= this.limit;
        this.everything.hidden = !this.chosen;
    }
}

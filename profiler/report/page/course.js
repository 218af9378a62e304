// How the run went: memory over time, iterations, sizes by lifetime, phases, ranks, and what has changed.
'use strict';

/**
 * The sites of one function make one band.
 * @param {Report} report
 * @param {Map<string, string>} colours
 */
function overTimeSection(report, colours) {
    const {step_seconds: step, bytes: total, sites: curves} = report.over_time;
    if (total.length === 0 || step <= 0) return null;
    const labels = new Map(report.sites.map(site => [site.id, site.label]));
    const series = [...colours].flatMap(([name, colour]) => {
        const own = curves.filter(curve => labels.get(curve.id) === name);
        const values = total.map((_, i) => sum(own.map(curve => curve.bytes[i] || 0)));
        return own.length ? [{name, colour, values}] : [];
    });
    // The steadiest lie lowest, so that their bands do not ride on the others.
    /** @param {Series} one */
    const steadiness = one => sum(one.values) / (highest(one.values) || 1);
    series.sort((a, b) => steadiness(b) - steadiness(a));
    const rest = total.map((bytes, i) => Math.max(bytes - sum(series.map(one => one.values[i])), 0));
    series.push({name: 'smaller sites, of any function', colour: 'var(--other)', values: rest});
    return section(
        'over-time', 'Memory over time',
        `The heap at its fullest within each ${formatSeconds(step)}, by the functions of its largest sites` +
            `${report.process_count > 1 ? ', summed over the processes' : ''}.`,
        areaChart(step, series));
}

/** @param {Report} report */
function iterationSection(report) {
    const rows = report.per_iteration;
    const series = [
        {name: 'allocations', colour: 'var(--c0)', values: rows.map(row => row.allocations / row.count)},
        {name: 'frees', colour: 'var(--c1)', values: rows.map(row => row.frees / row.count)},
    ];
    const chart = rows.length ? barChart(rows.map(row => formatCount(row.first)), series, formatCount) : null;
    const merged = rows.some(row => row.count > 1) ? ' A bar is the mean of several.' : '';
    return section(
        'iterations', 'Allocations and frees per iteration', `${report.wording.iterations}.${merged}`, chart);
}

/** @param {Report} report */
function sizeSection(report) {
    const sizes = report.sizes;
    if (sizes.bins.length === 0) return null;
    const rows = [...sizes.bins, {name: 'all', ...sizes}].map(bin => {
        const amounts = [bin.short.bytes, bin.short.peak_bytes, bin.long.bytes, bin.long.peak_bytes];
        return [bin.name, ...amounts.map(bytes => bytes ? formatBytes(bytes) : element('span', {class: 'faint'}, '0'))];
    });
    return section(
        'sizes', 'Sizes by lifetime',
        `${report.wording.short_life} They are ${formatShare(sizes.short_share_of_blocks)} of all.`,
        plainTable(['Block size', 'Short-lived\naccumulated', 'peak', 'Long-lived\naccumulated', 'peak'], rows));
}

/** @param {Report} report */
function phaseSection(report) {
    const hasTraffic = report.phases.some(phase => phase.bytes_per_second !== null);
    const uses = report.sites.flatMap(site => site.phases || []);
    const headings =
        ['Phase', 'Time', 'Share'].concat(hasTraffic ? ['Traffic'] : [], report.access ? ['Reads', 'Writes'] : []);
    const rows = report.phases.map(phase => {
        const bar = element('span', {class: 'bar', style: `width: ${Math.round(120 * phase.share)}px`});
        const cells = [phase.name, formatSeconds(phase.seconds), element('span', {}, bar, formatShare(phase.share))];
        if (hasTraffic) cells.push(phase.bytes_per_second === null ? '' : `${formatBytes(phase.bytes_per_second)}/s`);
        const own = uses.filter(use => use.name === phase.name);
        const samples = [sum(own.map(use => use.reads)), sum(own.map(use => use.writes))];
        if (report.access) cells.push(...samples.map(formatCount));
        return cells;
    });
    return section(
        'phases', 'Time per phase', report.wording.phases, rows.length ? plainTable(headings, rows, true) : null);
}

/** @param {Report} report */
function rankSection(report) {
    if (report.rank_count < 2) return null;
    const peaks = {name: 'heap', colour: 'var(--c0)', values: report.rank_peaks.map(bar => bar.peak_bytes)};
    const merged = report.rank_peaks.length < report.rank_count ? ' A bar is the highest of several.' : '';
    return section(
        'ranks', 'Peak by rank', `The fullest rank holds ${report.imbalance.toFixed(2)} times the mean.${merged}`,
        barChart(report.rank_peaks.map(bar => bar.ranks), [peaks], formatBytes));
}

/** @param {Report} report */
function diffSection(report) {
    if (!report.diff) return null;
    /** @type {(value: number, format: (value: number) => string) => string} */
    const signed = (value, format) => value === 0 ? '0' : (value > 0 ? '+' : '\u2212') + format(Math.abs(value));
    const rows = [{...report.diff, function: '(the whole heap)'}, ...report.diff.functions].map(
        ({function: name, status, after, change}) =>
            [status === 'new' || status === 'gone' ? `${name} (${status})` : name, formatBytes(after.peak_bytes),
             signed(change.peak_bytes, formatBytes), formatBytes(after.bytes), signed(change.bytes, formatBytes),
             formatCount(after.allocations), signed(change.allocations, formatCount)]);
    return section(
        'diff', 'What has changed',
        `Functions that differ from the run of ${report.diff.command}: ${report.diff.changed}.`,
        plainTable(['Function', 'Peak', 'change', 'Allocated', 'change', 'Blocks', 'change'], rows, true));
}

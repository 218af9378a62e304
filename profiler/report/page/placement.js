// What became of a run's rules: the verdict's table, and a picture of their memory over the nodes and tiers.
'use strict';

/**
 * @typedef {object} Placement
 * @property {string} heading
 * @property {string[]} columns
 * @property {string[][]} rows
 * @property {string[]} troubles
 * @property {string[]} notes
 * @property {{name: string, tier: string}[]} nodes by tier, the fastest first
 * @property {{name: string, values: number[]}[]} rules the largest, each with its bytes on each of the nodes
 */

/**
 * A column for each node, in which the rules are stacked. The nodes of a tier stand together on one ground.
 * @param {Placement} placement
 */
function nodeChart(placement) {
    const {nodes, rules} = placement;
    const series = rules.map((rule, i) => ({...rule, colour: i < 8 ? `var(--c${i})` : 'var(--other)'}));
    const totals = nodes.map((_, i) => sum(series.map(one => one.values[i])));
    const plot = new Plot(1180, 260, 1.12 * highest(totals), formatBytes);
    const slot = 1 / nodes.length;
    for (const tier of new Set(nodes.map(node => node.tier).filter(name => name))) {
        const first = nodes.findIndex(node => node.tier === tier);
        const width = nodes.filter(node => node.tier === tier).length * slot * plot.width - 8;
        const x = plot.x(first * slot) + 4;
        plot.svg.prepend(shape('rect', {class: 'tier', x, y: 0, width, height: plot.bottom}));
        plot.svg.append(shape('text', {class: 'tier-name', x: x + 8, y: 24}, tier));
    }
    const width = Math.min(0.7 * slot * plot.width, 160);
    nodes.forEach((node, i) => {
        let below = 0;
        for (const one of series.filter(rule => rule.values[i] > 0)) {
            const [x, y] = [plot.x((i + 0.5) * slot) - width / 2, plot.y(below + one.values[i])];
            const title = shape('title', {}, `${one.name}: ${formatBytes(one.values[i])} on ${node.name}`);
            const style = `fill: ${one.colour}`;
            plot.svg.append(shape('rect', {class: 'area', x, y, width, height: plot.y(below) - y, style}, title));
            below += one.values[i];
        }
        if (i % Math.ceil(nodes.length / 16) === 0) plot.label((i + 0.5) * slot, node.name);
    });
    return element('div', {}, plot.svg, legend(series, 'name'));
}

/** @param {Placement} placement */
function placementSection(placement) {
    return section(
        'placement', 'Where the memory went', `${placement.heading}.`, plainTable(placement.columns, placement.rows),
        ...placement.troubles.map(trouble => element('div', {class: 'finding warning'}, trouble)),
        ...placement.notes.map(note => element('div', {class: 'finding'}, note)),
        placement.rules.length ? nodeChart(placement) : null);
}

// The flame graph. It hangs from the top, and a click makes a frame as wide as the page.
'use strict';

/** @typedef {{name: string, value: number, owner: string, parent: ?Flame, children: Map<string, Flame>}} Flame */
/** @typedef {{name: string, of: (site: Totals & Partial<Site>) => number, format: (value: number) => string}} Weight */

/**
 * A site's function and its callers, without the frames that say nothing: the C library's, OpenMP's and repeats.
 * @param {Report} report
 * @param {Site} site
 */
function callersOf(report, site) {
    const frames = site.frames.slice(site.origin).map(index => report.frames[index]);
    const names = frames.filter((frame, depth) => depth === 0 || !frame.is_runtime).flatMap(frame => {
        const inlined = (frame.inlined || []).filter(place => !place.is_wrapper).map(place => place.function);
        return [...inlined, frame.name];
    });
    return names.slice(0, names.indexOf('main') + 1 || names.length).filter((name, depth) => name !== names[depth - 1]);
}

/**
 * @param {Report} report
 * @param {Weight} weight
 * @param {boolean} inward whether the outermost caller comes first
 */
function flameTree(report, weight, inward) {
    /** @type {Flame} */
    const root = {name: 'all', value: 0, owner: '', parent: null, children: new Map()};
    for (const site of report.sites) {
        const value = weight.of(site);
        if (value <= 0) continue;
        const names = callersOf(report, site);
        let node = root;
        root.value += value;
        for (const name of inward ? names.reverse() : names) {
            const child =
                node.children.get(name) || {name, value: 0, owner: site.label, parent: node, children: new Map()};
            node.children.set(name, child);
            child.value += value;
            if (child.owner !== site.label) child.owner = '';
            node = child;
        }
    }
    const rest =
        {name: 'smaller sites', value: weight.of(report.left_out), owner: '', parent: root, children: new Map()};
    if (rest.value > 0) root.children.set('', rest);
    root.value += rest.value;
    return root;
}

/**
 * @param {Report} report
 * @param {(label: string) => string} colourOf
 */
function flameSection(report, colourOf) {
    /** @type {Weight[]} */
    const weights = [
        {name: 'live at the peak of all', of: site => site.at_peak_bytes, format: formatBytes},
        {name: 'bytes allocated', of: site => site.bytes, format: formatBytes},
        {name: 'blocks allocated', of: site => site.allocations, format: formatCount},
        {name: 'sum of the sites\' own peaks', of: site => site.peak_bytes, format: formatBytes},
    ];
    if (report.access) {
        weights.push(
            {name: 'sampled reads', of: site => site.reads || 0, format: formatCount},
            {name: 'sampled writes', of: site => site.writes || 0, format: formatCount});
    }
    const rowHeight = 22;
    const graph = element('div', {class: 'flame'});
    let weight = weights[0];
    let inward = false;
    let root = flameTree(report, weight, inward);

    /** @param {Flame} focus */
    function draw(focus) {
        let rows = 0;
        /** @type {(node: Flame, row: number, left: number, width: number) => void} */
        const box = (node, row, left, width) => {
            const style = `top: ${row * rowHeight}px; left: ${100 * left}%; width: ${100 * width}%; ` +
                `background: ${colourOf(node.owner)}`;
            const title = `${node.name}\n${weight.format(node.value)}, ${formatShare(node.value / (root.value || 1))}`;
            const button = element('button', {style, title}, width > 0.025 ? node.name : '');
            button.addEventListener('click', () => draw(node));
            graph.append(button);
            rows = Math.max(rows, row + 1);
        };
        /** @type {(node: Flame, row: number, left: number, width: number) => void} */
        const branch = (node, row, left, width) => {
            box(node, row, left, width);
            for (const child of [...node.children.values()].sort((a, b) => b.value - a.value)) {
                const share = child.value / focus.value;
                if (share < 0.002) break;
                branch(child, row + 1, left, share);
                left += share;
            }
        };
        graph.replaceChildren();
        /** @type {Flame[]} */
        const above = [];
        for (let node = focus.parent; node; node = node.parent) above.unshift(node);
        above.forEach((node, row) => box(node, row, 0, 1));
        branch(focus, above.length, 0, 1);
        graph.style.height = `${rows * rowHeight}px`;
    }

    const rebuild = () => draw(root = flameTree(report, weight, inward));
    const controls = element('div', {class: 'controls'}, chooser('Width', weights.map(one => one.name), index => {
                                 weight = weights[index];
                                 rebuild();
                             }), chooser('On top', ['the function that allocates', 'the outermost caller'], index => {
                                 inward = index === 1;
                                 rebuild();
                             }));
    draw(root);
    return section('flame', 'Flame graph', 'Click a frame to widen it, and "all" to go back.', controls, graph);
}

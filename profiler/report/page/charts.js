// Charts as SVG: stacked areas, and bars side by side.
'use strict';

/** @typedef {{name: string, colour: string, values: number[]}} Series */

/**
 * @param {string} tag
 * @param {Record<string, string|number>} attributes
 * @param {...Child} children
 */
function shape(tag, attributes, ...children) {
    return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * A round step that covers `most` in at most `steps`.
 * @param {number} most
 * @param {number} steps
 * @param {boolean} binary
 */
function roundStep(most, steps, binary) {
    const unit = binary ? 1024 ** Math.floor(Math.log2(most) / 10) : 1;
    const least = most / unit / steps;
    const decade = 10 ** Math.floor(Math.log10(least));
    return unit * decade * ([1, 2, 5].find(factor => factor * decade >= least) || 10);
}

/** The area of a chart, with its vertical axis. */
class Plot {
    /**
     * @param {number} width
     * @param {number} height
     * @param {number} most
     * @param {(value: number) => string} format
     */
    constructor(width, height, most, format) {
        const step = roundStep(Math.max(most, 5), 6, format === formatBytes);
        this.left = 72;
        this.width = width - this.left - 24;
        this.bottom = height - 22;
        this.top = Math.max(Math.ceil(most / step), 1) * step;
        this.svg = shape('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img'});
        for (let value = 0; value <= this.top * 1.001; value += step) {
            const y = this.y(value);
            const label = value === 0 ? '0' : format(value).replace(/\.0+ /, ' ');
            this.svg.append(
                shape('line', {class: 'grid', x1: this.left, x2: this.x(1), y1: y, y2: y}),
                shape('text', {x: this.left - 6, y: y + 4, 'text-anchor': 'end'}, label));
        }
    }

    /** @param {number} part from 0 to 1 */
    x(part) { return this.left + part * this.width; }

    /** @param {number} value */
    y(value) { return this.bottom - value / this.top * (this.bottom - 10); }

    /**
     * @param {number} part
     * @param {string} text
     */
    label(part, text) {
        this.svg.append(shape('text', {x: this.x(part), y: this.bottom + 16, 'text-anchor': 'middle'}, text));
    }
}

/**
 * @param {Series[]} series
 * @param {string} style
 */
function legend(series, style = '') {
    return element(
        'div', {class: 'legend'}, ...series.map(one => element('span', {class: style}, swatch(one.colour), one.name)));
}

/**
 * Bytes over time, the first series lowest.
 * @param {number} interval the seconds for which each value holds
 * @param {Series[]} series
 */
function areaChart(interval, series) {
    const end = interval * series[0].values.length;
    const totals = series[0].values.map((_, i) => sum(series.map(one => one.values[i])));
    const plot = new Plot(1180, 250, highest(totals), formatBytes);
    /** @param {number[]} values */
    const points = values =>
        values.flatMap((value, i) => [i, i + 1].map(edge => `${plot.x(edge / values.length)},${plot.y(value)}`));

    let below = totals.map(() => 0);
    for (const one of series) {
        const above = below.map((value, i) => value + one.values[i]);
        const outline = points(above).concat(points(below).reverse()).join(' ');
        const title = shape('title', {}, `${one.name}: up to ${formatBytes(highest(one.values))}`);
        plot.svg.append(shape('polygon', {class: 'area', points: outline, style: `fill: ${one.colour}`}, title));
        below = above;
    }
    const step = roundStep(end, 10, false);
    for (let i = 0; i * step <= end; ++i) plot.label(i * step / end, `${Number((i * step).toPrecision(6))} s`);
    return element('div', {}, plot.svg, legend(series, 'name'));
}

/**
 * For each label, a bar of each series.
 * @param {string[]} labels
 * @param {Series[]} series
 * @param {(value: number) => string} format
 */
function barChart(labels, series, format) {
    const plot = new Plot(572, 220, highest(series.map(one => highest(one.values))), format);
    const slot = 1 / labels.length;
    const width = Math.min(0.8 * slot * plot.width / series.length, 40);
    const every = Math.ceil(labels.length * (highest(labels.map(label => label.length)) + 3) / 60);
    labels.forEach((label, i) => {
        series.forEach((one, place) => {
            const x = plot.x((i + 0.5) * slot) + (place - series.length / 2) * width;
            const y = plot.y(one.values[i]);
            const title = shape('title', {}, `${label}: ${format(one.values[i])} (${one.name})`);
            plot.svg.append(shape('rect', {x, y, width, height: plot.bottom - y, style: `fill: ${one.colour}`}, title));
        });
        if (i % every === 0) plot.label((i + 0.5) * slot, label);
    });
    return element('div', {}, plot.svg, legend(series));
}

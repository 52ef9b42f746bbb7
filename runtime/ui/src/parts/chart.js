// uPlot charts as parts of a page that is drawn again and again.
import {colour, h} from '../core/dom.js';

/** @type {Map<HTMLElement, {plot: uPlot, inputs: unknown[]}>} */
const plots = new Map();

/** Frees the charts that have left the page. */
export function sweepCharts() {
  for (const [element, {plot}] of plots) {
    if (element.isConnected) continue;
    plot.destroy();
    plots.delete(element);
  }
}

/**
 * @param {object} spec
 * @param {string} spec.key Another key makes another chart, with new options.
 * @param {string} spec.label
 * @param {number} spec.height
 * @param {unknown[]} spec.inputs It is painted again when one of these changes.
 * @param {() => PlotData} spec.data
 * @param {() => PlotOptions} spec.options
 */
export function chart({key, label, height, inputs, data, options}) {
  /** @param {HTMLElement | null} element */
  const ref = (element) => {
    if (!element) return;
    const size = {width: element.clientWidth, height};
    const present = [...inputs, colour('text'), size.width, height];
    const last = plots.get(element);
    const plot = last?.plot ?? new uPlot({legend: {show: false}, ...options(), ...size}, data(), element);
    if (last?.inputs.some((input, at) => input !== present[at])) {
      plot.setSize(size);
      plot.setData(data());
    }
    plots.set(element, {plot, inputs: present});
  };
  return h('div.chart', {key, ref, role: 'img', 'aria-label': label, style: {height: `${height}px`}});
}

/**
 * @param {(value: number, step: number) => string} format
 * @param {PlotAxis} [more]
 * @returns {PlotAxis}
 */
export function axis(format, more) {
  return {
    font: '11px system-ui, sans-serif',
    size: 30,
    stroke: () => colour('muted'),
    grid: {stroke: () => colour('line'), width: 1},
    ticks: {show: false},
    values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => format(tick, step)),
    ...more,
  };
}

/**
 * Shows a text beside the pointer, or with none hides it.
 * @param {uPlot} plot
 * @param {string} text
 */
export function showTip(plot, text) {
  const tip = /** @type {HTMLElement} */ (
    plot.over.querySelector('.tip') ?? plot.over.appendChild(document.createElement('div'))
  );
  tip.className = 'tip';
  tip.hidden = text === '';
  tip.textContent = text;
  const {left, top} = plot.cursor;
  tip.style.left = `${left > plot.over.clientWidth / 2 ? left - tip.offsetWidth - 12 : left + 12}px`;
  tip.style.top = `${top + 12}px`;
}

/**
 * The options of a chart of one amount, drawn up from zero.
 * @param {(x: number) => string} formatX
 * @param {(y: number) => string} formatY
 * @param {{hasBars?: boolean, tone: string, steps?: number[], isBinary?: boolean}} style
 *     `steps` are those of the x axis; those of the y axis are powers of two if `isBinary`.
 * @returns {PlotOptions}
 */
export function amountOptions(formatX, formatY, {hasBars = false, tone, steps, isBinary = false}) {
  const wholeSteps = Array.from({length: 48}, (_, at) => [1, 2, 5][at % 3] * 10 ** Math.floor(at / 3));
  const margin = hasBars ? 0.5 : 0;
  /** @param {uPlot} plot */
  const hover = (plot) => {
    const at = plot.cursor.idx;
    showTip(plot, at === null ? '' : `${formatX(plot.data[0][at] ?? 0)}: ${formatY(plot.data[1][at] ?? 0)}`);
  };
  return {
    padding: [12, 24, 0, 0],
    cursor: {y: false, points: {show: false}, drag: {x: false, y: false, setScale: false}},
    scales: {
      x: {time: false, range: (_plot, min, max) => [min - margin, Math.max(max + margin, min - margin + 1)]},
      y: {range: (_plot, _min, max) => [0, Math.max(max, 1) * 1.05]},
    },
    axes: [
      axis(formatX, {space: 80, incrs: steps ?? wholeSteps}),
      axis(formatY, {size: 72, incrs: isBinary ? wholeSteps.map((_, at) => 2 ** at) : wholeSteps}),
    ],
    series: [
      {},
      hasBars
        ? {
            fill: () => colour(tone),
            width: 0,
            points: {show: false},
            paths: uPlot.paths.bars({size: [0.8, 48]}),
          }
        : {stroke: () => colour(tone), fill: () => colour(`${tone}-soft`), width: 1.5},
    ],
    hooks: {setCursor: [hover]},
  };
}

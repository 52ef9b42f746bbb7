// How evenly a stage's work fell on its tasks.
import {h} from '../core/dom.js';
import {bytes, count, rounded} from '../core/format.js';
import {remembered} from '../core/screen.js';
import {amountOptions, chart} from '../parts/chart.js';
import {card, chooser} from '../parts/widgets.js';
import {Tasks} from './model.js';

/**
 * The greatest amount among the tasks of each partition.
 * @param {Tasks} tasks
 * @param {TaskColumn} name
 * @returns {PlotData}
 */
function byPartition(tasks, name) {
  const [partition, amount] = [tasks.column('partition'), tasks.column(name)];
  /** @type {Map<number, number>} */
  const greatest = new Map();
  for (const task of tasks.all)
    greatest.set(partition[task], Math.max(greatest.get(partition[task]) ?? 0, amount[task]));
  const partitions = Array.from(Float64Array.from(greatest.keys()).sort());
  return [partitions, partitions.map((number) => greatest.get(number) ?? 0)];
}

/**
 * @param {string} key Of the stage attempt.
 * @param {Tasks} tasks
 */
export function partitionChart(key, tasks) {
  const choice = remembered('partition metric', {option: 'Duration'});
  const metric = tasks.metrics.find(({title}) => title === choice.option) ?? tasks.metrics[0];
  const hasBars = tasks.all.length <= 200;
  return card(
    'By partition',
    chart({
      key: `${key} ${metric.name} ${hasBars}`,
      label: `${metric.title} by partition`,
      height: Math.max(200, 31 * tasks.metrics.length + 20),
      inputs: [tasks],
      data: () => byPartition(tasks, metric.name),
      options: () =>
        amountOptions(count, metric.format, {hasBars, tone: 'compute', isBinary: metric.format === bytes}),
    }),
    chooser(
      'Metric',
      tasks.metrics.map(({title}) => title),
      choice,
    ),
  );
}

/** @param {Tasks} tasks */
export function quartileTable(tasks) {
  const rows = tasks.metrics.map(({title, name, format}) => {
    const quartiles = tasks.quartiles(name);
    const ratio = quartiles[4] / quartiles[2];
    return h(
      'tr',
      {key: name},
      h('td.tight', title),
      quartiles.map((amount) => h('td.number', format(amount))),
      h(
        ratio >= 3 && ratio < Infinity ? 'td.number.warn' : 'td.number.muted',
        Number.isFinite(ratio) ? `${rounded(ratio)}×` : '–',
      ),
    );
  });
  const titles = ['Min', '25%', 'Median', '75%', 'Max', 'Max/median'];
  return card(
    'Spread',
    h(
      'div.scroller',
      h(
        'table.compact',
        h(
          'thead',
          h(
            'tr',
            h('th', 'Metric'),
            titles.map((title) => h('th.number', title)),
          ),
        ),
        h('tbody', rows),
      ),
    ),
    h('span.muted', `${count(tasks.succeeded.length)} succeeded`),
  );
}

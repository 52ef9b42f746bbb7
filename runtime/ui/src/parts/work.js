// The figures that jobs, stages and executors have in common.
import {bytes, count, duration, sum} from '../core/format.js';
import {amounts} from './table.js';

/** @type {[title: string, name: MetricName][]} */
const volumes = [
  ['Input', 'input'],
  ['Shuffle read', 'shuffleRead'],
  ['Shuffle write', 'shuffleWrite'],
  ['Spill', 'diskSpill'],
  ['Output', 'output'],
];

/**
 * @template {Work} Row
 * @returns {import('./table.js').Column<Row>[]}
 */
export function volumeColumns() {
  return volumes.map(([title, name]) =>
    amounts(title, (/** @type {Row} */ row) => row.totals[name] ?? 0, bytes, true),
  );
}

/**
 * @template {Work} Row
 * @returns {import('./table.js').Column<Row>[]}
 */
export function workColumns() {
  return [
    amounts('Running', (/** @type {Row} */ row) => row.counts.active, count, true),
    amounts('Succeeded', (/** @type {Row} */ row) => row.counts.succeeded),
    amounts('Failed', (/** @type {Row} */ row) => row.counts.failed),
    amounts('Killed', (/** @type {Row} */ row) => row.counts.killed, count, true),
    amounts('Task time', (/** @type {Row} */ row) => row.taskTime, duration),
    ...volumeColumns(),
  ];
}

/**
 * @param {Work[]} works
 * @returns {([string, string, string?] | false)[]}
 */
export function volumeTiles(works) {
  return volumes.map(([title, name]) => {
    const total = sum(works, (work) => work.totals[name] ?? 0);
    return total > 0 && [title, bytes(total), name === 'diskSpill' ? 'warn' : ''];
  });
}

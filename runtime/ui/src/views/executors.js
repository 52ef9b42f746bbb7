import {use} from '../core/data.js';
import {h} from '../core/dom.js';
import {bytes, count, duration, shortened, sum} from '../core/format.js';
import {amounts, table} from '../parts/table.js';
import {absent, badge, card, lasted, pageTitle, searched, tiles} from '../parts/widgets.js';
import {volumeTiles, workColumns} from '../parts/work.js';

/**
 * Only a web address becomes a link. A path or a command is there to be copied.
 * @param {Pair} log
 */
function logEntry({key, value}) {
  if (/^https?:\/\//i.test(value))
    return h('a.log', {href: value, target: '_blank', rel: 'noreferrer noopener'}, key);
  return h('details.log', h('summary', key), h('code', value));
}

export function executorsView() {
  const executors = use('executors');
  if (!executors) return absent(executors);
  const alive = executors.filter((executor) => executor.end === null && executor.cores > 0);
  const [search, rows] = searched(
    'executors',
    executors,
    (executor) => `${executor.id} ${executor.host} ${executor.reason}`,
  );
  /** @param {Executor} executor */
  const status = (executor) => [
    badge(executor.end === null ? 'alive' : 'removed'),
    h('div.muted.small.reason', {title: executor.reason}, shortened(executor.reason, 100)),
  ];
  return [
    pageTitle('Executors'),
    tiles([
      ['Alive', count(alive.length)],
      ['Removed', count(executors.filter((executor) => executor.end !== null).length)],
      ['Cores', count(sum(alive, (executor) => executor.cores))],
      ['Memory', bytes(sum(alive, (executor) => executor.memory))],
      ['Task time', duration(sum(executors, (executor) => executor.taskTime))],
      ...volumeTiles(executors),
    ]),
    card(
      'All executors',
      table(
        'executors',
        rows,
        [
          {title: 'Executor', value: (executor) => executor.id},
          {title: 'Host', value: (executor) => executor.host},
          {title: 'Status', value: (executor) => executor.end ?? 0, cell: status},
          amounts('Cores', (executor) => executor.cores),
          amounts('Memory', (executor) => executor.memory, bytes),
          amounts('Cached', (executor) => executor.cachedMemory + executor.cachedDisk, bytes, true),
          amounts('Up for', lasted, duration),
          ...workColumns(),
          {
            title: 'Logs',
            value: (executor) => executor.logs.length,
            cell: (executor) => executor.logs.map(logEntry),
            isOptional: true,
          },
        ],
        {key: (executor) => executor.id},
      ),
      search,
    ),
  ];
}

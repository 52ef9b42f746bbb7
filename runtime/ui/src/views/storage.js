import {use} from '../core/data.js';
import {h} from '../core/dom.js';
import {bytes, count, sum} from '../core/format.js';
import {amounts, table} from '../parts/table.js';
import {absent, card, pageTitle, percent, tiles} from '../parts/widgets.js';

/**
 * @param {string} id
 * @param {CachedRdd[]} rdds
 */
function rddTable(id, rdds) {
  /** @param {CachedRdd} rdd */
  const share = (rdd) =>
    h(
      'div.progress',
      h('div.track', h('i.good', {style: {width: percent(rdd.cached / rdd.partitions)}})),
      `${count(rdd.cached)}/${count(rdd.partitions)}`,
    );
  return table(
    id,
    rdds,
    [
      {title: 'RDD', value: (rdd) => rdd.id},
      {title: 'Name', value: (rdd) => rdd.name, style: 'wide'},
      {title: 'Level', value: (rdd) => rdd.level, style: 'tight'},
      {title: 'Partitions', value: (rdd) => rdd.cached, cell: share},
      amounts('In memory', (rdd) => rdd.memory, bytes),
      amounts('On disk', (rdd) => rdd.disk, bytes),
    ],
    {empty: 'Nothing is cached.'},
  );
}

export function storageView() {
  const all = use('storage');
  if (!all) return absent(all);
  const [held, released] = [all.filter((rdd) => !rdd.isReleased), all.filter((rdd) => rdd.isReleased)];
  const places = held.flatMap((rdd) => rdd.places.map((place) => ({rdd, ...place})));
  return [
    pageTitle('Storage'),
    tiles([
      ['Cached RDDs', count(held.length)],
      ['In memory', bytes(sum(held, (rdd) => rdd.memory))],
      ['On disk', bytes(sum(held, (rdd) => rdd.disk))],
    ]),
    card('Cached RDDs', rddTable('rdds', held)),
    places.length > 0 &&
      card(
        'By executor',
        table('blocks', places, [
          {title: 'RDD', value: (place) => place.rdd.id},
          {title: 'Name', value: (place) => place.rdd.name, style: 'wide'},
          {title: 'Executor', value: (place) => place.executor},
          amounts('Partitions', (place) => place.partitions),
          amounts('In memory', (place) => place.memory, bytes),
          amounts('On disk', (place) => place.disk, bytes),
        ]),
      ),
    released.length > 0 &&
      card('Released', rddTable('released', released), h('span.muted', 'as they last were')),
  ];
}

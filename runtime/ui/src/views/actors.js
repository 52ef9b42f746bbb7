import {isEmbedded, use} from '../core/data.js';
import {h} from '../core/dom.js';
import {clock, count, plural, rounded, shortened, sum} from '../core/format.js';
import {amountOptions, chart} from '../parts/chart.js';
import {amounts, table} from '../parts/table.js';
import {absent, badge, card, link, pageTitle, searched, tiles} from '../parts/widgets.js';
import {errorColumn} from './failures.js';

const whyNoActors = isEmbedded('trace')
  ? 'No actor was sampled. A simulation samples them only while its event log or a listener is on.'
  : 'No actor has been spawned.';

/** @type {(actor: Actor, figure: 'actors' | 'queued' | 'rate') => number} */
const totalOf = (actor, figure) => sum(actor.places, (place) => place[figure]);

/** @param {Actor} actor */
const stateBadge = (actor) => badge(actor.state === 'RUNNING' ? 'alive' : actor.state.toLowerCase());

/** @param {Actor} actor */
function placesOf({places}) {
  if (places.length > 4) return plural(places.length, 'executor');
  return places.map((place) => place.executor).join(', ');
}

/** @param {Actor[]} actors */
function actorTiles(actors) {
  const restarts = sum(actors, (actor) => actor.restarts);
  const dead = sum(
    actors,
    (actor) => actor.deadMembers + Number(actor.state === 'DEAD' && actor.shards === 0),
  );
  return tiles([
    ['Living actors', count(sum(actors, (actor) => totalOf(actor, 'actors')))],
    ['Messages a second', rounded(sum(actors, (actor) => totalOf(actor, 'rate')))],
    ['In mailboxes', count(sum(actors, (actor) => totalOf(actor, 'queued')))],
    ['Handled', count(sum(actors, (actor) => actor.handled))],
    ['Restarts', count(restarts), restarts > 0 ? 'warn' : ''],
    dead > 0 && ['Dead', count(dead), 'bad'],
  ]);
}

/** @param {Actor[]} actors */
function restartCard(actors) {
  const restarts = actors.flatMap((actor) => actor.lastRestarts);
  return (
    restarts.length > 0 &&
    card(
      'Last restarts',
      table(
        'restarts',
        restarts,
        [
          {
            title: 'Actor',
            value: (restart) => restart.name,
            style: 'tight',
            cell: (restart) => shortened(restart.name, 60),
          },
          {title: 'Executor', value: (restart) => restart.executor},
          errorColumn('Cause', (restart) => restart.cause),
          amounts('Time', (restart) => restart.time, clock),
        ],
        {sortBy: 'Time', isDescending: true, pageSize: 10},
      ),
    )
  );
}

export function actorsView() {
  const actors = use('actors');
  if (!actors) return absent(actors);
  const [search, rows] = searched(
    'actors',
    actors,
    (actor) => `${actor.name} ${actor.parent} ${actor.state}`,
  );
  return [
    pageTitle('Actors'),
    actorTiles(actors),
    card(
      'Actors and groups',
      table(
        'actors',
        rows,
        [
          {
            title: 'Name',
            value: (actor) => actor.name,
            cell: (actor) => link(`#/actors/${actor.id}`, actor.name),
          },
          {title: 'Parent', value: (actor) => actor.parent, isOptional: true},
          {title: 'State', value: (actor) => actor.state, cell: stateBadge},
          {title: 'Executors', value: placesOf},
          amounts('Shards', (actor) => actor.shards, count, true),
          amounts('Members', (actor) => (actor.shards > 0 ? totalOf(actor, 'actors') : 0), count, true),
          amounts('Mailbox', (actor) => totalOf(actor, 'queued')),
          amounts('Messages/s', (actor) => totalOf(actor, 'rate'), rounded),
          amounts('Handled', (actor) => actor.handled),
          amounts('Restarts', (actor) => actor.restarts),
        ],
        {
          key: (actor) => actor.id,
          empty: actors.length > 0 ? 'No actor matches.' : whyNoActors,
        },
      ),
      search,
    ),
    restartCard(actors),
  ];
}

/**
 * @param {ActorHistory} history
 * @param {string} title
 * @param {1 | 2} figure Its place in a point of the history.
 */
function historyCard(history, title, figure) {
  const steps = [1, 2, 5, 10, 15, 30, 60, 300, 900, 3600, 6 * 3600, 86400, 7 * 86400].map(
    (seconds) => seconds * 1e6,
  );
  return card(
    title,
    chart({
      key: title,
      label: title,
      height: 180,
      inputs: [history],
      data: () => [history.map((point) => point[0]), history.map((point) => point[figure])],
      options: () =>
        amountOptions((time) => clock(time), rounded, {steps, tone: figure === 1 ? 'compute' : 'warn'}),
    }),
  );
}

/** @param {number} id */
export function actorView(id) {
  const actors = use('actors');
  const history = use(`history/${id}`) ?? [];
  const actor = actors?.find((each) => each.id === id);
  if (!actor) return absent(actors, 'That actor');
  const notes = [
    actor.shards > 0 ? `A group of ${plural(actor.shards, 'shard')}` : 'A single actor',
    actor.parent && `child of ${actor.parent}`,
  ];
  return [
    pageTitle(actor.name, stateBadge(actor), notes.filter(Boolean).join(' · ')),
    actorTiles([actor]),
    actor.exitReason !== '' &&
      card(
        'Why it ended',
        h('div.padded', h(actor.state === 'DEAD' ? 'pre.error' : 'pre', actor.exitReason)),
      ),
    history.length > 1 &&
      h(
        'div.columns.even',
        historyCard(history, 'Messages a second', 1),
        historyCard(history, 'Mailbox depth', 2),
      ),
    actor.places.length > 0 &&
      card(
        'Placement',
        table(
          'places',
          actor.places,
          [
            {title: 'Executor', value: (place) => place.executor},
            amounts('Shards', (place) => place.shards, count, true),
            amounts('Actors', (place) => place.actors),
            amounts('Mailbox', (place) => place.queued),
            amounts('Messages/s', (place) => place.rate, rounded),
          ],
          {key: (place) => place.executor},
        ),
      ),
    restartCard([actor]),
  ];
}

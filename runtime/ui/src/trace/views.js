import {h} from '../core/dom.js';
import {count, duration, plural, rounded, shortened} from '../core/format.js';
import {select, selected} from '../core/route.js';
import {cached, change, remembered} from '../core/screen.js';
import {amounts, table} from '../parts/table.js';
import {absent, badge, card, chooser, link, pageTitle, searchBox, searched} from '../parts/widgets.js';
import {errorColumn} from '../views/failures.js';
import {sequenceDiagram} from './diagram.js';
import {filteredEvents, lifelineOptions, lifelinesOf} from './filter.js';
import {Trace, eventKind, fateNames, kindNames, useTrace} from './model.js';

/**
 * A menu of check boxes, the most frequent first.
 * @param {string} title
 * @param {Map<string, number>} counts
 * @param {Set<string>} hidden
 * @param {(hidden: Set<string>) => void} hide
 */
function checklist(title, counts, hidden, hide) {
  const names = [...counts].sort((one, other) => other[1] - one[1]);
  /** @param {string} name */
  const toggle = (name) => {
    const next = new Set(hidden);
    if (!next.delete(name)) next.add(name);
    hide(next);
  };
  return h(
    'details.menu',
    {name: 'filters'},
    h('summary', hidden.size > 0 ? `${title} (${hidden.size} hidden)` : title),
    h(
      'div.options',
      h(
        'div.tools',
        h('button', {onClick: () => hide(new Set())}, 'All'),
        h('button', {onClick: () => hide(new Set(counts.keys()))}, 'None'),
      ),
      names
        .slice(0, 300)
        .map(([name, times]) =>
          h(
            'label',
            {key: name},
            h('input', {type: 'checkbox', checked: !hidden.has(name), onChange: () => toggle(name)}),
            h('span.clip', name),
            h('span.muted', count(times)),
          ),
        ),
    ),
  );
}

/** @param {Trace} trace */
function messageCounts(trace) {
  /** @type {Map<string, number>} */
  const nodes = new Map();
  for (const {node, sent, received} of trace.parties.slice(1))
    nodes.set(node, (nodes.get(node) ?? 0) + sent + received);
  return {
    nodes,
    types: new Map(trace.resource.types.slice(1).map((type, at) => [type, trace.typeCounts[at + 1]])),
  };
}

/**
 * @param {Trace} trace
 * @param {number} event
 */
function eventDetail(trace, event) {
  const [from, to] = [trace.parties[trace.sender[event]].whole, trace.parties[trace.receiver[event]].whole];
  const isMessage = trace.isMessage(event);
  return h(
    'div.event',
    {role: 'status'},
    h(
      'div',
      h('strong', `${kindNames[trace.kind[event]]} ${trace.typeOf(event)} `),
      isMessage && badge(fateNames[trace.fate[event]]),
      h('span.muted', ` ${trace.timeOf(event)} ${isMessage ? `· ${from} → ${to}` : from}`),
    ),
    h('pre', trace.textOf(event)),
  );
}

export function sequenceView() {
  const trace = useTrace();
  if (!trace) return absent(trace, 'A trace');
  /** @type {import('./filter.js').TraceFilter} */
  const filter = remembered('trace', {
    text: '',
    hiddenNodes: new Set(),
    hiddenTypes: new Set(),
    showsLogs: true,
    option: lifelineOptions[Number(trace.parties.length > 12)],
  });
  const events = cached(
    'events',
    [filter.text, filter.hiddenNodes, filter.hiddenTypes, filter.showsLogs],
    () => filteredEvents(trace, filter),
  );
  const lifelines = cached('lifelines', [events, filter.option], () =>
    lifelinesOf(trace, events, filter.option === lifelineOptions[1]),
  );
  const counts = cached('message counts', [trace], () => messageCounts(trace));
  const {count: total, hasTimes, leftOutTexts} = trace.resource;
  const chosen = selected('event') < total ? selected('event') : -1;
  /** @type {(label: string, fault: number | undefined) => VNode} */
  const jump = (label, fault) =>
    h('button', {disabled: fault === undefined, onClick: () => select('event', fault ?? -1)}, label);
  const notes = [
    `${count(events.length)} of ${plural(total, 'event')}`,
    plural(trace.faults.length, 'fault'),
    hasTimes && `${duration(trace.time[total - 1])} of simulated time`,
    leftOutTexts > 0 && `the last ${count(leftOutTexts)} messages are shown without their contents`,
  ];
  return [
    pageTitle('Sequence', null, notes.filter(Boolean).join(' · ')),
    h(
      'section.card.trace',
      h(
        'header.filters',
        searchBox('Filter events', filter),
        checklist('Nodes', counts.nodes, filter.hiddenNodes, (hiddenNodes) => change(filter, {hiddenNodes})),
        checklist('Messages', counts.types, filter.hiddenTypes, (hiddenTypes) =>
          change(filter, {hiddenTypes}),
        ),
        chooser('Lifelines', lifelineOptions, filter),
        h(
          'label',
          h('input', {
            type: 'checkbox',
            checked: filter.showsLogs,
            onChange: () => change(filter, {showsLogs: !filter.showsLogs}),
          }),
          ' Log lines',
        ),
        h(
          'div.tools',
          jump('Previous fault', trace.faults.filter((fault) => fault < chosen).at(-1)),
          jump(
            'Next fault',
            trace.faults.find((fault) => fault > chosen),
          ),
        ),
      ),
      sequenceDiagram(trace, events, lifelines, chosen),
      chosen >= 0
        ? eventDetail(trace, chosen)
        : h(
            'div.event.muted',
            'Select an event to see all of it. A send has an open arrow, an ask a filled one, and a reply a dashed one.',
          ),
    ),
  ];
}

export function endpointsView() {
  const trace = useTrace();
  if (!trace) return absent(trace, 'A trace');
  const seconds = trace.time[trace.resource.count - 1] / 1e6;
  const parties = cached('endpoints', [trace], () =>
    trace.parties.filter((party) => party.sent + party.received + party.dropped > 0),
  );
  const [search, rows] = searched('endpoints', parties, (party) => party.whole);
  return [
    pageTitle('Endpoints'),
    card(
      'Messages of each endpoint',
      table(
        'endpoints',
        rows,
        [
          {title: 'Node', value: (party) => party.node},
          {title: 'Endpoint', value: (party) => party.name},
          amounts('Sent', (party) => party.sent),
          amounts('Received', (party) => party.received),
          amounts('Received/s', (party) => (seconds > 0 ? party.received / seconds : 0), rounded, true),
          amounts('Dropped on the way to it', (party) => party.dropped),
        ],
        {key: (party) => party.whole},
      ),
      search,
    ),
  ];
}

export function faultsView() {
  const trace = useTrace();
  if (!trace) return absent(trace, 'A trace');
  const isNotable = (/** @type {number} */ event) =>
    trace.kind[event] === eventKind.fault || trace.kind[event] === eventKind.note;
  const events = cached('faults', [trace], () => Array.from(trace.time.keys()).filter(isNotable));
  return [
    pageTitle('Faults'),
    card(
      'Faults, and what the simulation noted',
      table(
        'faults',
        events,
        [
          {
            title: 'Time',
            value: (event) => event,
            cell: (event) => link(`#/sequence?event=${event}`, trace.timeOf(event)),
          },
          {
            title: 'Kind',
            value: (event) => trace.kind[event],
            cell: (event) =>
              h(
                trace.kind[event] === eventKind.fault ? 'span.badge.bad' : 'span.badge.idle',
                kindNames[trace.kind[event]],
              ),
          },
          errorColumn('Event', (event) => shortened(trace.textOf(event), 2000)),
        ],
        {key: (event) => event},
      ),
    ),
  ];
}

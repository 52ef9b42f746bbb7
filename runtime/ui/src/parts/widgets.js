// Small pieces that many views share.
import {now} from '../core/data.js';
import {h, valueOf} from '../core/dom.js';
import {count} from '../core/format.js';
import {cached, change, remembered} from '../core/screen.js';

/** @type {Record<string, string | undefined>} */
const tones = {
  running: 'busy',
  starting: 'busy',
  alive: 'good',
  succeeded: 'good',
  failed: 'bad',
  dead: 'bad',
  dropped: 'bad',
  restarting: 'warn',
  killed: 'warn',
  held: 'warn',
  'fetching result': 'busy',
};

/** @param {string} status */
export function toneOf(status) {
  return Object.hasOwn(tones, status) ? `${tones[status]}` : 'idle';
}

/** @param {string} status */
export function badge(status) {
  return h(`span.badge.${toneOf(status)}`, status);
}

/**
 * @param {string} href
 * @param {Child} label
 */
export function link(href, label) {
  return h('a', {href}, label);
}

/**
 * @param {string} title
 * @param {Child} content
 * @param {Child} [tools]
 */
export function card(title, content, tools) {
  return h(
    'section.card',
    {key: title, 'aria-label': title},
    h('header', h('h2', title), h('div.tools', tools)),
    content,
  );
}

/**
 * @param {Child} title
 * @param {Child} [status]
 * @param {Child} [note]
 */
export function pageTitle(title, status, note) {
  return h('div.title', h('h1', title), status, h('div.muted.note', note));
}

/** @param {([label: string, value: Child, tone?: string] | false)[]} figures */
export function tiles(figures) {
  return h(
    'dl.tiles',
    figures.map(
      (figure) =>
        figure && h(`div.${figure[2] ?? ''}`, {key: figure[0]}, h('dt', figure[0]), h('dd', figure[1])),
    ),
  );
}

/** @param {number} share */
export function percent(share) {
  return `${Math.max(0, Math.min(100, 100 * share || 0))}%`;
}

/** @param {Progress & {status: string}} work */
export function progress({tasks, done, counts, status}) {
  return h(
    'div.progress',
    h(
      'div.track',
      h(status === 'failed' ? 'i.bad' : 'i.good', {style: {width: percent(done / tasks)}}),
      h('i.busy', {style: {width: percent(counts.active / tasks)}}),
    ),
    h('span', `${count(done)}/${count(tasks)}`),
    counts.failed > 0 && h('span.bad', `${count(counts.failed)} failed`),
  );
}

/** @param {Span} span */
export function lasted({start, end}) {
  return start === null ? 0 : (end ?? now()) - start;
}

/**
 * Draws where each of `spans` lies within them all.
 * @param {Span[]} spans
 * @returns {(span: Span & {status: string}) => VNode}
 */
export function spanBars(spans) {
  const from = spans.reduce((least, span) => Math.min(least, span.start ?? Infinity), Infinity);
  const length = spans.reduce((most, span) => Math.max(most, (span.start ?? 0) + lasted(span)), 0) - from;
  return (span) =>
    h(
      'div.track.span',
      span.start !== null &&
        h(`i.${toneOf(span.status)}`, {
          style: {
            marginLeft: percent(Math.min((span.start - from) / length, 0.98)),
            width: percent(lasted(span) / length),
          },
        }),
    );
}

/**
 * A search box, and the rows in whose text it finds what was typed.
 * @template Row
 * @param {string} id
 * @param {Row[]} rows
 * @param {(row: Row) => string} text
 * @returns {[VNode, Row[]]}
 */
export function searched(id, rows, text) {
  const search = remembered(`search:${id}`, {text: ''});
  const sought = search.text.trim().toLowerCase();
  return [
    searchBox(`Filter ${id}`, search),
    cached(`search:${id}`, [rows, sought], () =>
      rows.filter((row) => text(row).toLowerCase().includes(sought)),
    ),
  ];
}

/**
 * @param {string} label
 * @param {{text: string}} search
 */
export function searchBox(label, search) {
  const onInput = (/** @type {Event} */ event) => change(search, {text: valueOf(event)});
  return h('input', {type: 'search', placeholder: label, 'aria-label': label, value: search.text, onInput});
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {{option: string}} choice
 */
export function chooser(label, options, choice) {
  const onChange = (/** @type {Event} */ event) => change(choice, {option: valueOf(event)});
  return h(
    'select',
    {'aria-label': label, onChange},
    options.map((option) => h('option', {key: option, selected: option === choice.option}, option)),
  );
}

/**
 * What stands in for a view whose data is not there.
 * @param {unknown} data
 * @param {string} [what]
 */
export function absent(data, what = 'This') {
  return data === undefined
    ? h('p.empty.loading', 'Loading…')
    : h('p.empty', `${what} does not exist, or is no longer remembered.`);
}

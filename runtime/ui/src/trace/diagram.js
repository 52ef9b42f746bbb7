// The sequence diagram. Only the rows in view exist, so the length of the trace does not matter.
import {h} from '../core/dom.js';
import {shortened} from '../core/format.js';
import {select} from '../core/route.js';
import {change, remembered} from '../core/screen.js';
import {percent} from '../parts/widgets.js';
import {placeAmong} from './filter.js';
import {Trace, eventKind, fateNames, kindNames} from './model.js';

/** @typedef {ReturnType<typeof import('./filter.js').lifelinesOf>} Lifelines */

// Browsers cannot scroll an element of any height, so past the tallest a pixel stands for more.
const metrics = {row: 30, head: 52, gutter: 96, narrowest: 124, tallest: 8e6};

/**
 * @param {Trace} trace
 * @param {number} event
 * @param {number} from
 * @param {number} to
 * @param {number} right The diagram's edge.
 */
function arrow(trace, event, from, to, right) {
  const fate = fateNames[trace.fate[event]];
  const isLoop = from === to;
  const y = isLoop ? 20 : 23;
  const way = to > from ? 1 : -1;
  const tip = fate === 'dropped' || fate === 'held' ? to - way * 14 : to;
  const shaft = isLoop ? `M${from} ${y - 10}h26v10H${tip}` : `M${from} ${y}H${tip}`;
  const head =
    fate === 'dropped'
      ? `M${tip - 4} ${y - 4}l8 8m0 -8l-8 8`
      : `M${tip - way * 8} ${y - 4}L${tip} ${y}l${-way * 8} 4`;
  const type = shortened(trace.typeOf(event), 48) + (fate === 'delivered' ? '' : ` [${fate}]`);
  const [sender, receiver] = [trace.sender[event], trace.receiver[event]];
  // A line that stands for several endpoints does not tell which of them this is for.
  const addressee = isLoop && sender !== receiver ? ` to ${shortened(trace.parties[receiver].name, 30)}` : '';
  const text = trace.textOf(event) === '{}' ? '' : shortened(trace.textOf(event), 72);
  const room = 7 * (type.length + addressee.length + text.length + 2);
  const x = Math.max(Math.min(Math.min(from, to) + (isLoop ? 34 : 10), right - room), metrics.gutter);
  return [
    h('path.shaft', {d: shaft}),
    h('path.head', {d: head}),
    h(
      'text',
      {x, y: isLoop && x > from ? 19 : 15},
      h('tspan.type', type),
      addressee,
      h('tspan.muted', ` ${text}`),
    ),
  ];
}

/**
 * @param {Lifelines} lifelines
 * @param {(line: number) => number} xOf
 * @param {number} spacing
 * @param {{left: number, width: number}} view
 */
function lifelineHeads({lines}, xOf, spacing, view) {
  const letters = Math.floor(spacing / 7);
  return lines.map(({node, name}, line) => {
    let width = 0;
    while (lines[line - 1]?.node !== node && lines[line + width]?.node === node) width += 1;
    if (xOf(line + width + 1) < view.left || xOf(line - 1) > view.left + view.width) return null;
    return [
      width > 0 &&
        h('rect.node', {
          x: xOf(line) - spacing / 2 + 3,
          y: 4,
          width: width * spacing - 6,
          height: metrics.head - 8,
          rx: 6,
        }),
      width > 0 &&
        h(
          width === 1 ? 'text.node' : 'text.node.several',
          {
            x: width === 1 ? xOf(line) : xOf(line) - spacing / 2 + 14,
            y: name === '' && width === 1 ? 30 : 21,
          },
          shortened(node, letters * width),
        ),
      h('text.endpoint', {x: xOf(line), y: 39}, h('title', name), shortened(name, letters)),
    ];
  });
}

/**
 * Marks, beside the scroll bar, where the faults are.
 * @param {Trace} trace
 * @param {Uint32Array} events
 */
function faultMarks(trace, events) {
  const marks = new Map(
    trace.faults.map((fault) => [Math.floor((200 * placeAmong(events, fault)) / events.length), fault]),
  );
  return h(
    'div.marks',
    [...marks].map(([place, fault]) =>
      h('button', {
        key: fault,
        tabIndex: -1,
        title: trace.textOf(fault),
        style: {top: percent(place / 200)},
        onClick: () => select('event', fault),
      }),
    ),
  );
}

/**
 * @param {Trace} trace
 * @param {Uint32Array} events
 * @param {Lifelines} lifelines
 * @param {number} chosen It is brought into view when it or the events change.
 */
export function sequenceDiagram(trace, events, lifelines, chosen) {
  const view = remembered('diagram', {
    top: 0,
    left: 0,
    width: 0,
    height: 0,
    anchor: 0,
    chosen: -1,
    events,
    element: /** @type {Element | null} */ (null),
  });
  const spacing = Math.max(
    (view.width - metrics.gutter - 16) / Math.max(lifelines.lines.length, 1),
    metrics.narrowest,
  );
  const xOf = (/** @type {number} */ line) => metrics.gutter + (line + 0.5) * spacing;
  const width = Math.max(xOf(lifelines.lines.length - 0.5), view.width);
  const whole = events.length * metrics.row + metrics.head + 8;
  const height = Math.min(whole, metrics.tallest);
  const stretch = whole > height ? (whole - view.height) / (height - view.height) : 1;
  const offset = view.top * stretch;
  const first = Math.floor(offset / metrics.row);
  const inView = Math.ceil(view.height / metrics.row);

  /** @param {Element} element */
  const measure = (element) => {
    const present = {
      top: element.scrollTop,
      left: element.scrollLeft,
      width: element.clientWidth,
      height: element.clientHeight,
    };
    if (
      present.top !== view.top ||
      present.left !== view.left ||
      present.width !== view.width ||
      present.height !== view.height
    )
      change(view, present);
  };
  /** @param {Element | null} element */
  const ref = (element) => {
    if (!element) return;
    if (view.height > 0) {
      const place = placeAmong(events, chosen >= 0 ? chosen : view.anchor);
      const isMoved = view.events !== events || view.element !== element;
      const isOutside =
        view.chosen !== chosen && chosen >= 0 && (place < first + 1 || place > first + inView - 4);
      if (isMoved || isOutside)
        element.scrollTop = ((chosen >= 0 ? place - inView / 3 : place) * metrics.row) / stretch;
      Object.assign(view, {chosen, events, element, anchor: isMoved ? view.anchor : (events[first] ?? 0)});
    }
    measure(element);
  };
  /** @param {KeyboardEvent} pressed */
  const onKeyDown = (pressed) => {
    const step = new Map([
      ['ArrowDown', 1],
      ['ArrowUp', -1],
      ['PageDown', inView - 4],
      ['PageUp', 4 - inView],
      ['End', Infinity],
      ['Home', -Infinity],
    ]).get(pressed.key);
    if (step === undefined) return;
    pressed.preventDefault();
    const place = chosen >= 0 ? placeAmong(events, chosen) : first - 1;
    select('event', events[Math.max(0, Math.min(place + step, events.length - 1))] ?? -1);
  };

  const rows = Array.from(events.subarray(first, first + inView), (event, at) => {
    const kind = trace.kind[event];
    const [from, to] = [trace.sender[event], trace.receiver[event]];
    const place = kind === eventKind.log ? `${trace.parties[from].whole}: ` : '';
    return h(
      `g.row.${kindNames[kind]}.${fateNames[trace.fate[event]]}.${event === chosen ? 'selected' : ''}`,
      {
        key: event,
        transform: `translate(0 ${metrics.head + (first + at) * metrics.row - offset})`,
        onClick: () => select('event', event),
      },
      h('rect.band', {width, height: metrics.row}),
      trace.isMessage(event)
        ? arrow(trace, event, xOf(lifelines.lineOf[from]), xOf(lifelines.lineOf[to]), width)
        : h(
            'text.remark',
            {x: view.left + metrics.gutter, y: 19},
            kind === eventKind.fault && 'Fault: ',
            shortened(place + trace.textOf(event), 200),
          ),
      h('text.time', {x: view.left + 12, y: 19}, trace.timeOf(event)),
    );
  });
  return h(
    'div.sequence',
    h(
      'div.viewport',
      {
        ref,
        tabIndex: 0,
        onKeyDown,
        role: 'group',
        'aria-label': 'Sequence diagram. The arrow keys select an event.',
        onScroll: (/** @type {Event} */ scrolled) => measure(/** @type {Element} */ (scrolled.currentTarget)),
      },
      h(
        'div',
        {style: {height: `${height}px`, width: `${width}px`}},
        h(
          'svg',
          {width, height: Math.min(view.height, height)},
          h('path.lifelines', {
            d: lifelines.lines.map((_, line) => `M${Math.round(xOf(line)) + 0.5} 0V${view.height}`).join(''),
          }),
          h('g', rows),
          h('rect.heads', {width, height: metrics.head}),
          h('g', lifelineHeads(lifelines, xOf, spacing, view)),
        ),
      ),
    ),
    faultMarks(trace, events),
  );
}

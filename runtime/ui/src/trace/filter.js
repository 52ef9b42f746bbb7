// Which events the diagram shows, and on which lifelines.
import {Trace, eventKind} from './model.js';

/**
 * @typedef {object} TraceFilter
 * @property {string} text
 * @property {Set<string>} hiddenNodes
 * @property {Set<string>} hiddenTypes
 * @property {boolean} showsLogs
 * @property {string} option What a lifeline stands for.
 */

export const lifelineOptions = ['a line for each endpoint', 'a line for each node'];

/**
 * The events that pass. Faults always do.
 * @param {Trace} trace
 * @param {TraceFilter} filter
 */
export function filteredEvents(trace, filter) {
  const sought = filter.text.trim().toLowerCase();
  const {parties, types, texts} = trace.resource;
  const [inParty, inType, inText] = [parties, types, texts].map((list) =>
    list.map((text) => sought === '' || text.toLowerCase().includes(sought)),
  );
  const hidesParty = trace.parties.map((party) => filter.hiddenNodes.has(party.node));
  const hidesType = types.map((type) => filter.hiddenTypes.has(type));
  const events = new Uint32Array(trace.resource.count);
  let length = 0;
  for (let event = 0; event < events.length; ++event) {
    const kind = trace.kind[event];
    const sender = trace.sender[event];
    const receiver = trace.receiver[event];
    const type = trace.type[event];
    const isHidden =
      hidesParty[sender] ||
      hidesParty[receiver] ||
      hidesType[type] ||
      (kind === eventKind.log && !filter.showsLogs);
    const isFound = inParty[sender] || inParty[receiver] || inType[type] || inText[trace.text[event]];
    if (kind === eventKind.fault || (isFound && !isHidden)) events[length++] = event;
  }
  return events.subarray(0, length);
}

/**
 * The lifelines that `events` need, grouped by node in order of appearance, and each party's among them.
 * @param {Trace} trace
 * @param {Uint32Array} events
 * @param {boolean} isByNode
 */
export function lifelinesOf(trace, events, isByNode) {
  const mostPerNode = 40;
  const isUsed = new Uint8Array(trace.parties.length);
  for (const event of events) {
    if (trace.isMessage(event)) isUsed[trace.sender[event]] = isUsed[trace.receiver[event]] = 1;
  }
  /** @type {Map<string, number[]>} */
  const nodes = new Map();
  trace.parties.forEach(({node}, party) => {
    if (isUsed[party] && !nodes.get(node)?.push(party)) nodes.set(node, [party]);
  });
  /** @type {{node: string, name: string}[]} */
  const lines = [];
  const lineOf = new Int32Array(trace.parties.length);
  for (const [node, parties] of nodes) {
    const own = isByNode ? 0 : mostPerNode;
    parties.forEach((party, at) => {
      if (at <= own)
        lines.push({node, name: at < own ? trace.parties[party].name : isByNode ? '' : 'the others'});
      lineOf[party] = lines.length - 1;
    });
  }
  return {lines, lineOf};
}

/**
 * The first place in rising `events` that holds `event` or a later one.
 * @param {ArrayLike<number>} events
 * @param {number} event
 */
export function placeAmong(events, event) {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (events[middle] < event) low = middle + 1;
    else high = middle;
  }
  return low;
}

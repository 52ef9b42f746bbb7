// A trace's events stay in columns, and an event is its index in them.
import {use} from '../core/data.js';
import {cached} from '../core/screen.js';

export const eventKind = {send: 0, ask: 1, reply: 2, fault: 3, note: 4, log: 5};
export const kindNames = ['send', 'ask', 'reply', 'fault', 'note', 'log'];
export const fateNames = ['delivered', 'held', 'released', 'dropped'];

export class Trace {
  /** @param {TraceResource} resource */
  constructor(resource) {
    const zeros = new Uint8Array(resource.count);
    /** @type {(name: TraceColumn) => ArrayLike<number>} */
    const column = (name) => resource.columns[name] ?? zeros;
    this.resource = resource;
    this.kind = column('kind');
    this.fate = column('fate');
    this.sender = column('sender');
    this.receiver = column('receiver');
    this.type = column('type');
    this.text = column('text');
    this.time = new Float64Array(column('step'));
    this.parties = resource.parties.map((whole) => {
      const node = whole.split('/', 1)[0];
      return {whole, node, name: whole.slice(node.length + 1), sent: 0, received: 0, dropped: 0};
    });
    this.typeCounts = resource.types.map(() => 0);
    /** @type {number[]} */
    this.faults = [];
    for (let event = 0; event < resource.count; ++event) {
      if (event > 0) this.time[event] += this.time[event - 1];
      if (this.kind[event] === eventKind.fault) this.faults.push(event);
      const fate = fateNames[this.fate[event]];
      // A held message appears again when it is released or dropped.
      if (!this.isMessage(event) || fate === 'held') continue;
      this.typeCounts[this.type[event]] += 1;
      this.parties[this.sender[event]].sent += 1;
      this.parties[this.receiver[event]][fate === 'dropped' ? 'dropped' : 'received'] += 1;
    }
  }

  /** @param {number} event */
  isMessage(event) {
    return this.kind[event] <= eventKind.reply;
  }

  /** @param {number} event */
  textOf(event) {
    return this.resource.texts[this.text[event]];
  }

  /** @param {number} event */
  typeOf(event) {
    return this.resource.types[this.type[event]];
  }

  /**
   * In seconds, or the event's number in a trace without times.
   * @param {number} event
   */
  timeOf(event) {
    return this.resource.hasTimes ? (this.time[event] / 1e6).toFixed(6) : `#${event + 1}`;
  }
}

export function useTrace() {
  const resource = use('trace');
  return resource && cached('trace', [resource], () => new Trace(resource));
}

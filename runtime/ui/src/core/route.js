// The part of the address after '#', as in #/stages/3/0?task=17.
import {redraw} from './screen.js';

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, '').split('?');
  return {path, parts: path.replace(/\/$/, '').split('/'), query: new URLSearchParams(query)};
}

/**
 * The number under `key` in the address, or -1.
 * @param {string} key
 */
export function selected(key) {
  const number = Number(route().query.get(key) ?? -1);
  return Number.isInteger(number) ? number : -1;
}

/**
 * Puts a selection into the address, or with -1 takes it out, and adds nothing to the history.
 * @param {string} key
 * @param {number} number
 */
export function select(key, number) {
  location.replace(`#/${route().path}${number < 0 ? '' : `?${key}=${number}`}`);
  redraw();
}

/**
 * @param {{id: number, attempt: number}} stage
 * @param {number} [task]
 */
export function stageAddress(stage, task) {
  return `#/stages/${stage.id}/${stage.attempt}${task === undefined ? '' : `?task=${task}`}`;
}

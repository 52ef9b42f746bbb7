const wholeNumbers = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const threeDigits = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 3});
const clockTimes = new Intl.DateTimeFormat('en-GB', {timeStyle: 'medium'});
const calendarTimes = new Intl.DateTimeFormat('en-GB', {dateStyle: 'medium', timeStyle: 'long'});

/** @param {number} number */
export function count(number) {
  return wholeNumbers.format(number);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/** @param {number} number */
export function rounded(number) {
  return number >= 100 ? count(number) : threeDigits.format(number);
}

/** @param {number} size */
export function bytes(size) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${rounded(size / 1024 ** power)} ${units[power]}`;
}

/** @param {number} micros */
export function duration(micros) {
  if (micros <= 0) return '0';
  if (micros < 1e3) return `${count(micros)} µs`;
  if (micros < 1e6) return `${rounded(micros / 1e3)} ms`;
  if (micros < 60e6) return `${rounded(micros / 1e6)} s`;
  const seconds = Math.floor(micros / 1e6);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${count(Math.floor(seconds / 3600))} h ${Math.floor(seconds / 60) % 60} min`;
}

/**
 * @param {number | null} micros
 * @param {Intl.DateTimeFormat} [style]
 */
export function clock(micros, style = clockTimes) {
  const date = new Date((micros ?? NaN) / 1000);
  return Number.isNaN(date.getTime()) ? '' : style.format(date);
}

/** @param {number | null} micros */
export function calendar(micros) {
  return clock(micros, calendarTimes);
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shortened(text, length) {
  return text.length <= length ? text : `${text.slice(0, length - 1)}…`;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} amount
 */
export function sum(items, amount) {
  return items.reduce((total, item) => total + amount(item), 0);
}

// Resources come from within the document if it is a report, and else from the driver, about once a second.
import {change, redraw} from './screen.js';

/** @typedef {{revision: string, data?: unknown}} Envelope */

/** @type {Map<string, Envelope>} */
const loaded = new Map();

/** @type {Set<string>} Those that the page now shows. */
const wanted = new Set();

export const connection = {
  isReport: document.querySelector('script[id^="resource:"]') !== null,
  isPaused: false,
  isLoading: false,
  failures: 0,
  timer: 0,
};

/** After so many it waits to be asked, rather than offer its token to whatever takes the port next. */
const mostFailures = 3;

/** @param {keyof Resources} name */
export function isEmbedded(name) {
  return document.getElementById(`resource:${name}`) !== null;
}

/**
 * Undefined while it loads, and null if there is none. It is the same object for as long as it has not changed.
 * @template {keyof Resources} Name
 * @param {Name} name
 * @returns {Resources[Name] | null | undefined}
 */
export function use(name) {
  wanted.add(name);
  if (connection.isReport && !loaded.has(name)) {
    loaded.set(
      name,
      JSON.parse(document.getElementById(`resource:${name}`)?.textContent ?? '{"data": null}'),
    );
  }
  return /** @type {Resources[Name] | null | undefined} */ (loaded.get(name)?.data);
}

/** The application's clock. */
export function now() {
  const application = use('application');
  return application?.end ?? application?.now ?? 0;
}

/**
 * Runs `draw`, and then loads what it has asked for in vain.
 * @param {() => void} draw
 */
export function loadingFor(draw) {
  wanted.clear();
  draw();
  for (const name of loaded.keys()) {
    if (name.includes('/') && !wanted.has(name) && connection.failures === 0) loaded.delete(name);
  }
  if (connection.failures === 0 && [...wanted].some((name) => !loaded.has(name))) refresh();
}

/**
 * @param {string} name
 * @returns {Promise<[string, Envelope]>}
 */
async function fetchResource(name) {
  // Relative, and with the token in the query, since YARN's proxy adds a prefix and drops most headers.
  const token = new URLSearchParams(location.search).get('token') ?? '';
  const query = new URLSearchParams({token, seen: loaded.get(name)?.revision ?? ''});
  const address = `${location.origin}${location.pathname.replace(/\/$/, '')}/ui/${name}?${query}`;
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 60000);
  try {
    const response = await fetch(address, {signal: patience.signal});
    if (!response.ok) throw new Error(`${name}: ${response.status}`);
    return [name, await response.json()];
  } finally {
    clearTimeout(timer);
  }
}

export async function refresh() {
  if (connection.isLoading || connection.isReport) return;
  clearTimeout(connection.timer);
  connection.isLoading = true;
  const began = performance.now();
  try {
    for (const [name, envelope] of await Promise.all([...wanted].map(fetchResource))) {
      if ('data' in envelope) loaded.set(name, envelope);
    }
    connection.failures = 0;
  } catch {
    connection.failures += 1;
  }
  connection.isLoading = false;
  redraw();
  // A large stage is asked for less often, so that it keeps neither the driver nor the browser busy.
  connection.timer = setTimeout(poll, Math.min(Math.max(1000, 8 * (performance.now() - began)), 10000));
}

export function poll() {
  if (!connection.isPaused && !document.hidden && connection.failures < mostFailures) refresh();
}

export function togglePause() {
  change(connection, {isPaused: connection.failures === 0 && !connection.isPaused, failures: 0});
  poll();
}

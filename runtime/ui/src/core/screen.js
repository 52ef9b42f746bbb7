// The whole page is a function of the data, the address and a few remembered choices, and is drawn again
// whenever one changes. Preact touches only what differs, which keeps scroll, focus and selected text.

/** @type {{draw: () => void, isPending: boolean}} */
const painter = {draw: () => {}, isPending: false};

/** @type {Map<string, unknown>} */
const choices = new Map();

/** @param {() => void} draw */
export function drawWith(draw) {
  painter.draw = draw;
  draw();
}

export function redraw() {
  if (painter.isPending) return;
  painter.isPending = true;
  queueMicrotask(() => {
    painter.isPending = false;
    painter.draw();
  });
}

/**
 * An object that lasts as long as the page, such as a table's order.
 * @template {object} T
 * @param {string} key
 * @param {T} initial
 * @returns {T}
 */
export function remembered(key, initial) {
  if (!choices.has(key)) choices.set(key, initial);
  return /** @type {T} */ (choices.get(key));
}

/**
 * @template {object} T
 * @param {T} choice
 * @param {Partial<T>} changes
 */
export function change(choice, changes) {
  Object.assign(choice, changes);
  redraw();
}

/**
 * The result of `compute`, which runs again only when one of `inputs` is not what it last was under `key`.
 * @template T
 * @param {string} key
 * @param {unknown[]} inputs
 * @param {() => T} compute
 * @returns {T}
 */
export function cached(key, inputs, compute) {
  const last = remembered(`cached:${key}`, /** @type {{inputs?: unknown[], result?: T}} */ ({}));
  if (!last.inputs?.every((input, at) => input === inputs[at]))
    Object.assign(last, {inputs, result: compute()});
  return /** @type {T} */ (last.result);
}

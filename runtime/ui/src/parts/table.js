// A sorted table that shows one page of its rows, however many it has.
import {h} from '../core/dom.js';
import {count} from '../core/format.js';
import {cached, change, remembered} from '../core/screen.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value What it is sorted by.
 * @property {(row: Row) => Child} [cell] By default its value.
 * @property {string} [style] The class of its cells.
 * @property {boolean} [isOptional] It is left out if no row has a value but 0 or ''.
 */

const naturalOrder = new Intl.Collator('en', {numeric: true});

/**
 * A column of amounts, in which zero is a dash.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(amount: number) => string} format
 * @returns {Column<Row>}
 */
export function amounts(title, value, format = count, isOptional = false) {
  return {
    title,
    value,
    isOptional,
    style: 'number',
    cell: (row) => (value(row) ? format(value(row)) : h('span.faint', '–')),
  };
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} isDescending
 */
function sortedRows(rows, column, isDescending) {
  const values = rows.map(column.value);
  const sign = isDescending ? -1 : 1;
  const order = Uint32Array.from(rows.keys()).sort((first, second) => {
    const [one, other] = [values[first], values[second]];
    const isText = typeof one === 'string' || typeof other === 'string';
    return (
      sign * (isText ? (one === other ? 0 : naturalOrder.compare(`${one}`, `${other}`)) : one - other) ||
      first - second
    );
  });
  return Array.from(order, (index) => rows[index]);
}

/**
 * @param {{page: number}} choice
 * @param {number} page
 * @param {number} size
 * @param {number} total
 */
function pager(choice, page, size, total) {
  const last = Math.ceil(total / size) - 1;
  /** @type {(label: string, target: number) => VNode} */
  const button = (label, target) =>
    h(
      'button',
      {
        disabled: target === page || target < 0 || target > last,
        onClick: () => change(choice, {page: target}),
      },
      label,
    );
  return h(
    'div.pager',
    h(
      'span.muted',
      `${count(page * size + 1)}–${count(Math.min((page + 1) * size, total))} of ${count(total)}`,
    ),
    button('First', 0),
    button('Previous', page - 1),
    button('Next', page + 1),
    button('Last', last),
  );
}

/**
 * @template Row
 * @param {string} id Under which its order and page are remembered.
 * @param {Row[]} rows They are sorted again when this is another array.
 * @param {Column<Row>[]} allColumns
 * @param {{key?: (row: Row) => string | number, sortBy?: string, isDescending?: boolean, empty?: string,
 *          isSelected?: (row: Row) => boolean, pageSize?: number, scope?: string}} [options]
 *     Another `scope` has its own page.
 * @returns {VNode}
 */
export function table(id, rows, allColumns, options = {}) {
  if (rows.length === 0) return h('p.empty', options.empty ?? 'None.');
  const order = remembered(`order:${id}`, {
    by: options.sortBy ?? allColumns[0].title,
    isDescending: options.isDescending ?? false,
  });
  const paging = remembered(`page:${id}:${options.scope}`, {page: 0});
  const shown = cached(`columns:${id}`, [rows], () =>
    allColumns.map((column) => !column.isOptional || rows.some(column.value)),
  );
  const columns = allColumns.filter((_, at) => shown[at]);
  const by = columns.find((column) => column.title === order.by) ?? columns[0];
  const sorted = cached(`rows:${id}`, [rows, by.title, order.isDescending], () =>
    sortedRows(rows, by, order.isDescending),
  );
  const size = options.pageSize ?? 50;
  const page = Math.min(paging.page, Math.ceil(rows.length / size) - 1);

  /** @param {Column<Row>} column */
  const heading = (column) => {
    const direction = order.isDescending ? 'descending' : 'ascending';
    const onClick = () => {
      paging.page = 0;
      change(order, {
        by: column.title,
        isDescending: column === by ? !order.isDescending : column.style === 'number',
      });
    };
    return h(
      `th.${column.style ?? ''}`,
      {key: column.title, scope: 'col', 'aria-sort': column === by ? direction : undefined},
      h('button', {onClick}, column.title),
    );
  };
  /** @type {(row: Row, at: number) => VNode} */
  const line = (row, at) =>
    h(
      options.isSelected?.(row) ? 'tr.selected' : 'tr',
      {key: options.key?.(row) ?? at},
      columns.map((column) =>
        h(`td.${column.style ?? ''}`, {key: column.title}, (column.cell ?? column.value)(row)),
      ),
    );

  return h(
    'div',
    {id},
    h(
      'div.scroller',
      h(
        'table',
        h('thead', h('tr', columns.map(heading))),
        h('tbody', sorted.slice(page * size, (page + 1) * size).map(line)),
      ),
    ),
    rows.length > size && pager(paging, page, size, rows.length),
  );
}

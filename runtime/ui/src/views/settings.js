import {use} from '../core/data.js';
import {h} from '../core/dom.js';
import {table} from '../parts/table.js';
import {absent, card, pageTitle, searched} from '../parts/widgets.js';

/**
 * @param {string} title
 * @param {string} id
 * @param {Pair[]} pairs
 */
function pairCard(title, id, pairs) {
  const [search, rows] = searched(id, pairs, (pair) => `${pair.key} ${pair.value}`);
  return card(
    title,
    table(
      id,
      rows,
      [
        {title: 'Key', value: (pair) => pair.key, style: 'key', cell: (pair) => h('code', pair.key)},
        {title: 'Value', value: (pair) => pair.value, cell: (pair) => h('pre', pair.value)},
      ],
      {key: (pair) => pair.key, pageSize: 200},
    ),
    search,
  );
}

export function settingsView() {
  const environment = use('settings');
  if (!environment) return absent(environment);
  return [
    pageTitle('Settings', null, 'Secrets are redacted.'),
    pairCard('Application', 'settings', environment.settings),
    pairCard('System', 'system', environment.system),
  ];
}

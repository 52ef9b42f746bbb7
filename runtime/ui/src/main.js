// The frame around every view, and what makes the page draw again.
import {connection, isEmbedded, loadingFor, poll, togglePause, use} from './core/data.js';
import {h} from './core/dom.js';
import {count} from './core/format.js';
import {route, select} from './core/route.js';
import {drawWith, redraw} from './core/screen.js';
import {sweepCharts} from './parts/chart.js';
import {absent} from './parts/widgets.js';
import {endpointsView, faultsView, sequenceView} from './trace/views.js';
import {actorView, actorsView} from './views/actors.js';
import {executorsView} from './views/executors.js';
import {failuresView} from './views/failures.js';
import {jobView, jobsView} from './views/jobs.js';
import {settingsView} from './views/settings.js';
import {stageView, stagesView} from './views/stages.js';
import {storageView} from './views/storage.js';

/** @typedef {{title: string, list: () => Child, item?: (id: number, attempt: number) => Child}} Section */

const hasApplication = !connection.isReport || isEmbedded('application');

/** @type {Section[]} */
const sections = [
  ...(isEmbedded('trace')
    ? [
        {title: 'Sequence', list: sequenceView},
        {title: 'Faults', list: faultsView},
        {title: 'Endpoints', list: endpointsView},
      ]
    : []),
  ...(hasApplication
    ? [
        {title: 'Jobs', list: jobsView, item: jobView},
        {title: 'Stages', list: stagesView, item: stageView},
        {title: 'Failures', list: failuresView},
        {title: 'Executors', list: executorsView},
        {title: 'Storage', list: storageView},
        {title: 'Actors', list: actorsView, item: actorView},
        {title: 'Settings', list: settingsView},
      ]
    : []),
];

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/** Where each page was left, for the way back. */
const visit = {path: route().path, scrolls: /** @type {Map<string, number>} */ (new Map())};

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.classList.toggle('dark', isDark);
  redraw();
}

function connectionState() {
  if (connection.isReport) return h('span.badge.idle', 'report');
  const [tone, label, title] =
    connection.failures > 0
      ? ['bad', 'disconnected', 'Try again']
      : connection.isPaused
        ? ['idle', 'paused', 'Resume updates']
        : ['good', 'live', 'Pause updates'];
  return h(`button.badge.${tone}`, {id: 'connection', title, onClick: togglePause}, label);
}

/** @param {Section | undefined} section */
function content(section) {
  const [id, attempt] = route().parts.slice(1).map(Number);
  if (!section) return absent(null, 'That page');
  return id !== undefined && section.item ? section.item(id, attempt ?? 0) : section.list();
}

function frame() {
  const {path, parts} = route();
  const section =
    parts[0] === '' ? sections[0] : sections.find(({title}) => title.toLowerCase() === parts[0]);
  const application = hasApplication ? use('application') : null;
  const isDark = document.documentElement.classList.contains('dark');
  const dropped = application?.droppedEvents ?? 0;
  document.title = [section?.title, application?.name, 'Iskra'].filter(Boolean).join(' · ');
  return [
    h(
      'header.top',
      h(
        'a.brand',
        {href: '#/'},
        h(
          'svg',
          {viewBox: '0 0 20 20', 'aria-hidden': true},
          h('path', {d: 'M10 0l2.2 7.8L20 10l-7.8 2.2L10 20l-2.2-7.8L0 10l7.8-2.2z'}),
        ),
        'Iskra',
      ),
      h(
        'nav',
        sections.map((each) =>
          h(
            'a',
            {href: `#/${each.title.toLowerCase()}`, 'aria-current': each === section ? 'page' : undefined},
            each.title,
          ),
        ),
      ),
      h(
        'div.tools',
        h('span.muted.clip', application?.name),
        connectionState(),
        h('button', {id: 'theme', onClick: () => setTheme(!isDark)}, isDark ? 'Light' : 'Dark'),
      ),
    ),
    connection.failures > 0 &&
      h(
        'p.banner',
        {role: 'alert'},
        'The driver does not answer, and may have ended. This is what it last said; iskra-report shows a whole run from its event log.',
      ),
    dropped > 0 &&
      h(
        'p.banner',
        `${count(dropped)} events were dropped because they came too fast, so some tasks are missing.`,
      ),
    h('main', {key: path}, content(section)),
  ];
}

function draw() {
  const hasMoved = route().path !== visit.path;
  if (hasMoved) visit.scrolls.set(visit.path, scrollY);
  loadingFor(() => preact.render(frame(), /** @type {Element} */ (document.getElementById('app'))));
  sweepCharts();
  if (!hasMoved) return;
  visit.path = route().path;
  poll();
  scrollTo(0, visit.scrolls.get(visit.path) ?? 0);
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', redraw);
addEventListener(
  'keydown',
  (pressed) => pressed.key === 'Escape' && route().query.toString() !== '' && select('', -1),
);
document.addEventListener('visibilitychange', poll);
prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
addEventListener('resize', redraw);
setTheme(prefersDark.matches);
drawWith(draw);

// A stage's tasks one by one.
import {h} from '../core/dom.js';
import {count, duration, rounded, shortened} from '../core/format.js';
import {select} from '../core/route.js';
import {cached, remembered} from '../core/screen.js';
import {amounts, table} from '../parts/table.js';
import {badge, card, chooser, searchBox} from '../parts/widgets.js';
import {Tasks, localityNames, taskStatusNames} from './model.js';

/** @type {(stage: Stage, tasks: Tasks, task: number) => Cause | undefined} */
const causeOf = (stage, tasks, task) => stage.causes[tasks.column('cause')[task] - 1];

/**
 * @param {Stage} stage
 * @param {Tasks} tasks
 * @param {string} status
 * @param {string} sought A task's id or partition, or a part of its host or error.
 */
function matchingTasks(stage, tasks, status, sought) {
  const [id, partition] = [tasks.column('id'), tasks.column('partition')];
  const number = /^\d+$/.test(sought) ? Number(sought) : null;
  return tasks.all.filter((task) => {
    if (taskStatusNames.includes(status) && tasks.statusOf(task) !== status) return false;
    if (number !== null) return id[task] === number || partition[task] === number;
    const {id: executor, host} = tasks.executorOf(task);
    return (
      sought === '' ||
      `executor ${executor} ${host} ${causeOf(stage, tasks, task)?.text ?? ''}`.toLowerCase().includes(sought)
    );
  });
}

/**
 * @param {string} key Of the stage attempt.
 * @param {Stage} stage
 * @param {Tasks} tasks
 * @param {number} chosen
 */
export function taskList(key, stage, tasks, chosen) {
  const filter = remembered(`tasks:${key}`, {option: 'any status', text: ''});
  const sought = filter.text.trim().toLowerCase();
  const rows = cached('tasks:matching', [tasks, filter.option, sought], () =>
    matchingTasks(stage, tasks, filter.option, sought),
  );
  /** @type {(name: TaskColumn) => (task: number) => number} */
  const of = (name) => {
    const column = tasks.column(name);
    return (task) => column[task];
  };
  const id = of('id');
  const errorOf = (/** @type {number} */ task) => causeOf(stage, tasks, task)?.text ?? '';
  const {forgotten} = tasks.resource;
  return card(
    'Tasks',
    table(
      'tasks',
      rows,
      [
        {
          title: 'Task',
          value: id,
          cell: (task) => h('button.link', {onClick: () => select('task', id(task))}, id(task)),
        },
        {title: 'Partition', value: of('partition'), style: 'number'},
        {
          title: 'Attempt',
          value: of('attempt'),
          style: 'number',
          isOptional: true,
          cell: (task) => `${of('attempt')(task)}${of('speculative')(task) ? ' (speculative)' : ''}`,
        },
        {title: 'Status', value: of('status'), cell: (task) => badge(tasks.statusOf(task))},
        {title: 'Executor', value: (task) => tasks.executorOf(task).id},
        {
          title: 'Locality',
          value: of('locality'),
          style: 'tight',
          cell: (task) => localityNames[of('locality')(task)],
        },
        amounts('Launched at', of('launch'), (time) => `+${duration(time)}`),
        ...tasks.metrics
          .filter((metric) => metric.isListed)
          .map(({title, name, format}) => amounts(title, of(name), format)),
        {
          title: 'Error',
          value: errorOf,
          isOptional: true,
          style: 'wide',
          cell: (task) => h('span.clip', shortened(errorOf(task), 200)),
        },
      ],
      {
        key: id,
        sortBy: 'Duration',
        isDescending: true,
        isSelected: (task) => task === chosen,
        scope: key,
        pageSize: 25,
        empty: 'No task matches.',
      },
    ),
    [
      forgotten > 0 && h('span.muted', `${count(forgotten)} older tasks are no longer remembered`),
      chooser('Status', ['any status', ...taskStatusNames], filter),
      searchBox('Id, partition, host or error', filter),
    ],
  );
}

/**
 * The selected task, beside the stage's medians.
 * @param {Stage} stage
 * @param {Tasks} tasks
 * @param {number} task
 */
export function taskDetail(stage, tasks, task) {
  const {id, host} = tasks.executorOf(task);
  const cause = causeOf(stage, tasks, task);
  const figures = tasks.metrics
    .filter(({name}) => tasks.column(name)[task] > 0)
    .map(({title, name, format}) => {
      const ratio = tasks.column(name)[task] / tasks.quartiles(name)[2];
      return h(
        'div',
        {key: name},
        h('dt', title),
        h(
          'dd',
          format(tasks.column(name)[task]),
          Number.isFinite(ratio) && ratio >= 3 && h('small.warn', ` ${rounded(ratio)}× median`),
        ),
      );
    });
  return h(
    'aside.detail',
    {'aria-label': 'Selected task'},
    h(
      'header',
      h('h2', `Task ${tasks.column('id')[task]}`),
      badge(tasks.statusOf(task)),
      h(
        'span.muted',
        `partition ${tasks.column('partition')[task]} · attempt ${tasks.column('attempt')[task]} · executor ${id} on ${host}`,
      ),
      h('div.tools', h('button', {onClick: () => select('task', -1)}, 'Close')),
    ),
    h('dl.figures', figures),
    cause && h('pre.error', `${cause.kind}: ${cause.text}`),
  );
}

import {now, use} from '../core/data.js';
import {h} from '../core/dom.js';
import {count, duration, shortened} from '../core/format.js';
import {selected, stageAddress} from '../core/route.js';
import {cached} from '../core/screen.js';
import {failureCard, skewOf} from '../parts/findings.js';
import {amounts, table} from '../parts/table.js';
import {
  absent,
  badge,
  card,
  lasted,
  link,
  pageTitle,
  progress,
  searched,
  spanBars,
  tiles,
} from '../parts/widgets.js';
import {volumeColumns, volumeTiles, workColumns} from '../parts/work.js';
import {taskDetail, taskList} from '../tasks/list.js';
import {Tasks} from '../tasks/model.js';
import {partitionChart, quartileTable} from '../tasks/spread.js';
import {timeline} from '../tasks/timeline.js';

/** @param {Stage} stage */
function slowestLink(stage) {
  const skew = skewOf(stage);
  return (
    stage.slowest && [
      skew && h('span.badge.warn', `skew ${skew.ratio}`),
      ' ',
      link(stageAddress(stage, stage.slowest.task), duration(stage.slowest.duration)),
    ]
  );
}

/**
 * @param {string} id
 * @param {Stage[]} stages
 * @param {boolean} isDescending
 */
export function stageTable(id, stages, isDescending) {
  return table(
    id,
    stages,
    [
      {
        title: 'Stage',
        value: (stage) => stage.id + stage.attempt / 1e6,
        style: 'tight',
        cell: (stage) => [stage.id, stage.attempt > 0 && h('span.muted', ` retry ${stage.attempt}`)],
      },
      {
        title: 'Name',
        value: (stage) => stage.name,
        style: 'wide',
        cell: (stage) => h('a.clip', {href: stageAddress(stage)}, shortened(stage.name, 200) || 'unnamed'),
      },
      {title: 'Status', value: (stage) => stage.status, cell: (stage) => badge(stage.status)},
      {title: 'Tasks', value: (stage) => stage.tasks, cell: progress},
      amounts('Duration', lasted, duration),
      {
        title: 'Slowest task',
        value: (stage) => stage.slowest?.duration ?? 0,
        style: 'number',
        cell: slowestLink,
      },
      ...volumeColumns(),
      {title: 'When', value: (stage) => stage.start ?? 0, cell: spanBars(stages)},
    ],
    {key: (stage) => stageAddress(stage), isDescending},
  );
}

export function stagesView() {
  const stages = use('stages');
  if (!stages) return absent(stages);
  const [search, rows] = searched(
    'stages',
    stages,
    (stage) => `${stage.id} ${stage.name} ${stage.description} ${stage.status}`,
  );
  return [pageTitle('Stages'), card('All attempts', stageTable('stages', rows, true), search)];
}

/**
 * @param {Stage} stage
 * @param {StageTasks} resource
 */
function taskCards(stage, resource) {
  const key = `${stage.id}/${stage.attempt}`;
  const time = stage.counts.active > 0 ? now() : (stage.end ?? 0);
  const tasks = cached('tasks', [resource, time], () => new Tasks(resource, time));
  const chosen = tasks.column('id').indexOf(selected('task'));
  return [
    timeline(key, tasks, chosen),
    tasks.succeeded.length > 0 && h('div.columns', quartileTable(tasks), partitionChart(key, tasks)),
    taskList(key, stage, tasks, chosen),
    card(
      'By executor',
      table(
        'shares',
        resource.executors,
        [
          {title: 'Executor', value: (share) => share.id},
          {title: 'Host', value: (share) => share.host},
          ...workColumns(),
        ],
        {key: (share) => share.id, scope: key},
      ),
    ),
    chosen >= 0 && taskDetail(stage, tasks, chosen),
  ];
}

/**
 * @param {number} id
 * @param {number} attempt
 */
export function stageView(id, attempt) {
  const [stages, resource] = [use('stages'), use(`tasks/${id}/${attempt}`)];
  const attempts = stages?.filter((each) => each.id === id) ?? [];
  const stage = attempts.find((each) => each.attempt === attempt);
  if (!stage || !resource) return absent(stages && resource, `Stage ${id}`);
  const skew = skewOf(stage);
  return [
    pageTitle(`Stage ${id}${attempt > 0 ? `, retry ${attempt}` : ''}`, badge(stage.status), [
      stage.name,
      stage.jobs.slice(-5).map((job) => [' · ', link(`#/jobs/${job}`, `job ${job}`)]),
      attempts.map(
        (other) =>
          other !== stage && [
            ' · ',
            link(stageAddress(other), other.attempt > 0 ? `retry ${other.attempt}` : 'first attempt'),
          ],
      ),
    ]),
    tiles([
      ['Duration', duration(lasted(stage))],
      ['Tasks', `${count(stage.done)} of ${count(stage.tasks)}`],
      stage.counts.failed > 0 && ['Failed tasks', count(stage.counts.failed), 'bad'],
      ['Task time', duration(stage.taskTime)],
      stage.slowest !== null && [
        'Slowest task',
        link(stageAddress(stage, stage.slowest.task), duration(stage.slowest.duration)),
      ],
      skew !== null && ['Skew', skew.ratio, 'warn'],
      ...volumeTiles([stage]),
    ]),
    failureCard(stage.failure, [stage]),
    resource.count > 0
      ? taskCards(stage, resource)
      : h('p.empty', resource.forgotten > 0 ? 'Its tasks are no longer remembered.' : 'No task has started.'),
  ];
}

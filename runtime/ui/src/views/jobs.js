import {use} from '../core/data.js';
import {h} from '../core/dom.js';
import {calendar, clock, count, duration, plural, shortened, sum} from '../core/format.js';
import {cached} from '../core/screen.js';
import {attemptsOf, failureCard, findings, skewOf} from '../parts/findings.js';
import {stageGraph} from '../parts/stage_graph.js';
import {amounts, table} from '../parts/table.js';
import {
  absent,
  badge,
  card,
  lasted,
  pageTitle,
  progress,
  searched,
  spanBars,
  tiles,
} from '../parts/widgets.js';
import {volumeTiles} from '../parts/work.js';
import {stageTable} from './stages.js';

/**
 * @param {Job[]} jobs
 * @param {Stage[]} stages
 */
function jobTable(jobs, stages) {
  const skewed = stages.filter(skewOf);
  /** @param {Job} job */
  const status = (job) => [
    badge(job.status),
    attemptsOf(job, skewed).length > 0 && [' ', h('span.badge.warn', 'skew')],
  ];
  const bar = spanBars(jobs);
  const [search, rows] = searched(
    'jobs',
    jobs,
    (job) => `${job.id} ${job.name} ${job.description} ${job.group} ${job.status}`,
  );
  /** @param {Job} job */
  const name = (job) => [
    h('a.clip', {href: `#/jobs/${job.id}`}, shortened(job.description || job.name, 200)),
    job.description !== '' && h('span.muted.clip.small', job.name),
  ];
  return card(
    'Jobs',
    table(
      'jobs',
      rows,
      [
        {title: 'Job', value: (job) => job.id},
        {title: 'Name', value: (job) => job.description || job.name, cell: name, style: 'wide'},
        {
          title: 'Group',
          value: (job) => job.group,
          cell: (job) => shortened(job.group, 30),
          isOptional: true,
        },
        {title: 'Status', value: (job) => job.status, style: 'tight', cell: status},
        {title: 'Tasks', value: (job) => job.tasks, cell: progress},
        {
          title: 'Stages',
          value: (job) => job.stages.length,
          style: 'number',
          cell: (job) => `${job.doneStages}/${job.stages.length - job.skippedStages.length}`,
        },
        amounts('Duration', lasted, duration),
        amounts('Submitted', (job) => job.start ?? 0, clock),
        {title: 'When', value: (job) => job.start ?? 0, cell: bar},
      ],
      {
        key: (job) => job.id,
        isDescending: true,
        empty: jobs.length > 0 ? 'No job matches.' : 'No job has been submitted.',
      },
    ),
    search,
  );
}

export function jobsView() {
  const [application, jobs, stages, executors] = [
    use('application'),
    use('jobs'),
    use('stages'),
    use('executors'),
  ];
  if (!application || !jobs || !stages || !executors) return absent(undefined);
  const {counts} = application;
  const working = executors.filter((executor) => executor.cores > 0 && executor.end === null);
  return [
    pageTitle(
      application.name || 'Jobs',
      null,
      [application.id, application.user, `started ${calendar(application.start)}`]
        .filter(Boolean)
        .join(' · '),
    ),
    tiles([
      [application.end === null ? 'Up for' : 'Ran for', duration(lasted(application))],
      ['Jobs', count(application.jobs)],
      application.failedJobs > 0 && ['Failed jobs', count(application.failedJobs), 'bad'],
      ['Tasks done', count(counts.succeeded)],
      application.end === null && [
        'Busy cores',
        `${count(counts.active)} of ${count(sum(working, (executor) => executor.cores))}`,
      ],
      ['Executors', count(working.length)],
      ...volumeTiles(executors),
    ]),
    findings(jobs, stages, executors),
    jobTable(jobs, stages),
  ];
}

/**
 * The last attempt of each stage, as this job saw it.
 * @param {Job} job
 * @param {Stage[]} stages
 * @param {Stage[]} attempts
 * @returns {Stage[]}
 */
function stagesToDraw(job, stages, attempts) {
  /** @type {Map<number, Stage>} */
  const last = new Map();
  const ids = new Set(job.stages);
  for (const stage of stages) {
    if (ids.has(stage.id)) last.set(stage.id, {...stage, status: 'skipped'});
  }
  for (const stage of attempts) last.set(stage.id, stage);
  return [...last.values()];
}

/** @param {number} id */
export function jobView(id) {
  const [jobs, stages] = [use('jobs'), use('stages')];
  const job = jobs?.find((each) => each.id === id);
  if (!job || !stages) return absent(stages && jobs, `Job ${id}`);
  const attempts = cached('attempts', [job, stages], () => attemptsOf(job, stages));
  const drawn = stagesToDraw(job, stages, attempts);
  return [
    pageTitle(
      `Job ${id}`,
      badge(job.status),
      [job.description, job.name, job.group && `group ${job.group}`].filter(Boolean).join(' · '),
    ),
    tiles([
      ['Duration', duration(lasted(job))],
      ['Tasks', `${count(job.done)} of ${count(job.tasks)}`],
      job.counts.failed > 0 && ['Failed tasks', count(job.counts.failed), 'bad'],
      ['Task time', duration(sum(attempts, (stage) => stage.taskTime))],
      ...volumeTiles(attempts),
    ]),
    failureCard(job.failure, attempts),
    findings([], attempts, []),
    drawn.length > 0 &&
      card(
        'Stage graph',
        stageGraph(drawn),
        job.skippedStages.length > 0 &&
          h('span.muted', `${plural(job.skippedStages.length, 'stage')} skipped`),
      ),
    card('Stages', stageTable('job-stages', attempts, false)),
  ];
}

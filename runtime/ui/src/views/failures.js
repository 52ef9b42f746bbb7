import {use} from '../core/data.js';
import {h} from '../core/dom.js';
import {clock} from '../core/format.js';
import {stageAddress} from '../core/route.js';
import {amounts, table} from '../parts/table.js';
import {absent, card, link, pageTitle} from '../parts/widgets.js';

/**
 * A column of error texts, shown whole.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @returns {import('../parts/table.js').Column<Row>}
 */
export function errorColumn(title, value) {
  return {title, value, style: 'wide', cell: (row) => h('pre', value(row))};
}

export function failuresView() {
  const [jobs, stages, executors, recoveries] = [
    use('jobs'),
    use('stages'),
    use('executors'),
    use('recoveries'),
  ];
  if (!jobs || !stages || !executors || !recoveries) return absent(undefined);
  const causes = stages.flatMap((stage) => stage.causes.map((cause) => ({stage, ...cause})));
  return [
    pageTitle('Failures'),
    card(
      'Failed jobs',
      table(
        'failed-jobs',
        jobs.filter((job) => job.status === 'failed'),
        [
          {
            title: 'Job',
            value: (job) => job.id,
            style: 'tight',
            cell: (job) => link(`#/jobs/${job.id}`, `Job ${job.id}`),
          },
          errorColumn('Cause', (job) => job.failure),
          amounts('Time', (job) => job.end ?? 0, clock),
        ],
        {key: (job) => job.id, isDescending: true, pageSize: 10},
      ),
    ),
    card(
      'Why tasks failed or were killed',
      table(
        'causes',
        causes,
        [
          {
            title: 'First task',
            value: (cause) => cause.firstTask,
            style: 'tight',
            cell: (cause) =>
              link(
                stageAddress(cause.stage, cause.firstTask),
                `Task ${cause.firstTask} of stage ${cause.stage.id}`,
              ),
          },
          {title: 'Kind', value: (cause) => cause.kind},
          errorColumn('Cause', (cause) => cause.text),
          amounts('Tasks', (cause) => cause.tasks),
        ],
        {isDescending: true, pageSize: 20},
      ),
    ),
    card(
      'Removed executors',
      table(
        'removed',
        executors.filter((executor) => executor.end !== null),
        [
          {title: 'Executor', value: (executor) => executor.id},
          {title: 'Host', value: (executor) => executor.host, style: 'tight'},
          errorColumn('Reason', (executor) => executor.reason),
          amounts('Time', (executor) => executor.end ?? 0, clock),
        ],
        {key: (executor) => executor.id, sortBy: 'Time', isDescending: true, pageSize: 10},
      ),
    ),
    card(
      'What the scheduler did about it',
      table(
        'recoveries',
        recoveries,
        [
          {title: 'Action', value: (recovery) => recovery.path.replaceAll('_', ' '), style: 'tight'},
          {
            title: 'Stage',
            value: (recovery) => recovery.stage,
            cell: (recovery) =>
              recovery.stage >= 0 && link(stageAddress({id: recovery.stage, attempt: 0}), recovery.stage),
          },
          {title: 'Executor', value: (recovery) => recovery.executor},
          errorColumn('Detail', (recovery) => recovery.detail),
          amounts('Time', (recovery) => recovery.time, clock),
        ],
        {sortBy: 'Time', isDescending: true, pageSize: 20},
      ),
    ),
  ];
}

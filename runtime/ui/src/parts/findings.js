// What went wrong or slowly, said first and linked to the task that shows it.
import {h} from '../core/dom.js';
import {bytes, count, duration, plural, shortened} from '../core/format.js';
import {stageAddress} from '../core/route.js';
import {card, link} from './widgets.js';

/**
 * Its slowest task, if that takes three times the median and a tenth of a second longer.
 * @param {Stage} stage
 */
export function skewOf({slowest, tasks, status}) {
  if (!slowest || tasks < 2 || status === 'skipped') return null;
  if (slowest.duration < 3 * slowest.median || slowest.duration - slowest.median < 100e3) return null;
  // A log counts whole milliseconds, so its median may be zero.
  return {...slowest, ratio: `${count(slowest.duration / (slowest.median || 1000))}×`};
}

/** @param {Stage} stage */
export function failuresOf(stage) {
  return stage.causes.filter((cause) => !cause.isKill);
}

/**
 * The attempts of a job's stages that ran for it.
 * @param {Job} job
 * @param {Stage[]} stages
 */
export function attemptsOf(job, stages) {
  const ids = new Set(job.stages);
  for (const id of job.skippedStages) ids.delete(id);
  return stages.filter((stage) => ids.has(stage.id) && (stage.start ?? 0) <= (job.end ?? Infinity));
}

/**
 * @param {string} tone
 * @param {string} label
 * @param {string} href
 * @param {string} headline
 * @param {string} detail
 */
function finding(tone, label, href, headline, detail) {
  return h(
    'li',
    {key: label + href},
    h(
      'a.finding',
      {href},
      h(`span.badge.${tone}`, label),
      h('strong', headline),
      h('span.muted.clip', shortened(detail, 400)),
    ),
  );
}

/**
 * @param {Job[]} jobs
 * @param {Stage[]} stages
 * @param {Executor[]} executors
 */
export function findings(jobs, stages, executors) {
  const most = 3;
  const failed = jobs
    .filter((job) => job.status === 'failed')
    .slice(-most)
    .reverse()
    .map((job) => {
      // The job's own text ends with the task's error, which a single line would cut off.
      const cause = attemptsOf(job, stages)
        .flatMap(failuresOf)
        .find(({text}) => text !== '' && job.failure.endsWith(text));
      return finding('bad', 'failed', `#/jobs/${job.id}`, `Job ${job.id}`, cause?.text ?? job.failure);
    });
  const lost = executors
    .filter((executor) => executor.end !== null && executor.counts.failed > 0)
    .slice(-most)
    .reverse()
    .map((executor) => finding('bad', 'lost', '#/failures', `Executor ${executor.id}`, executor.reason));
  const skewed = stages
    .flatMap((stage) => {
      const skew = skewOf(stage);
      return skew ? [{stage, skew}] : [];
    })
    .sort((one, other) => other.skew.duration - one.skew.duration)
    .slice(0, most)
    .map(({stage, skew}) =>
      finding(
        'warn',
        'skew',
        stageAddress(stage, skew.task),
        `Stage ${stage.id}`,
        `Task ${skew.task} (partition ${skew.partition}): ${duration(skew.duration)}, against a median of ${duration(skew.median)}`,
      ),
    );
  const spillOf = (/** @type {Stage} */ stage) => stage.totals.diskSpill ?? 0;
  const spilled = stages
    .filter(spillOf)
    .sort((one, other) => spillOf(other) - spillOf(one))
    .slice(0, most)
    .map((stage) =>
      finding(
        'warn',
        'spill',
        stageAddress(stage),
        `Stage ${stage.id}`,
        `${bytes(spillOf(stage))} did not fit in memory and went to disk`,
      ),
    );
  const all = [...failed, ...lost, ...skewed, ...spilled];
  return all.length > 0 && card('Worth a look', h('ul.findings', all));
}

/**
 * Why a job or a stage failed, and why tasks of `stages` did.
 * @param {string} failure
 * @param {Stage[]} stages
 */
export function failureCard(failure, stages) {
  const most = 10;
  const causes = stages.flatMap((stage) => failuresOf(stage).map((cause) => ({stage, cause})));
  if (failure === '' && causes.length === 0) return false;
  return card(
    failure === '' ? 'Failed tasks' : 'Cause of failure',
    h(
      'div.padded.failure',
      failure !== '' && h('pre.error', failure),
      causes
        .slice(0, most)
        .map(({stage, cause}) =>
          h(
            'div.cause',
            h(
              'div',
              h('strong', cause.kind),
              h('span.muted', ` · ${plural(cause.tasks, 'task')} of stage ${stage.id}, first `),
              link(stageAddress(stage, cause.firstTask), `task ${cause.firstTask}`),
            ),
            h('pre', cause.text),
          ),
        ),
      causes.length > most && link('#/failures', `${count(causes.length - most)} more causes`),
    ),
  );
}

/** @typedef {import('./model.js').Tasks} Tasks */

/** Stacks the tasks of each executor in as few lanes as keep them apart, and the executors one under another. */
export class Lanes {
  /** @param {Tasks} tasks */
  constructor(tasks) {
    const [launch, executor] = [tasks.column('launch'), tasks.column('executor')];
    const mostPerExecutor = 256;
    const groups = tasks.resource.executors.map(({id}) => ({
      id,
      first: 0,
      ends: /** @type {number[]} */ ([]),
    }));
    /** Each task's lane. A gap of half a lane parts the executors. */
    this.lane = new Float32Array(tasks.all.length);
    for (const task of tasks.all) {
      const {ends} = groups[executor[task]];
      const free = ends.findIndex((end) => end <= launch[task]);
      const lane = free >= 0 ? free : Math.min(ends.length, mostPerExecutor - 1);
      ends[lane] = launch[task] + tasks.durations[task];
      this.lane[task] = lane;
    }
    this.groups = groups
      .filter((group) => group.ends.length > 0)
      .sort((one, other) => one.id.localeCompare(other.id, 'en', {numeric: true}));
    this.count = 0;
    for (const group of this.groups) {
      group.first = this.count + 0.25;
      this.count += group.ends.length + 0.5;
    }
    for (const task of tasks.all) this.lane[task] += groups[executor[task]].first;
  }
}

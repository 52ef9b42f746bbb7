// A stage's tasks stay in columns, and a task is its index in them.
import {bytes, count, duration} from '../core/format.js';

export const taskStatus = {running: 0, fetching: 1, succeeded: 2, failed: 3, killed: 4};
export const taskStatusNames = ['running', 'fetching result', 'succeeded', 'failed', 'killed'];
export const localityNames = ['process', 'node', 'no preference', 'rack', 'any'];

/** @type {{title: string, name: TaskColumn, format: (amount: number) => string, isListed?: boolean}[]} */
export const taskMetrics = [
  {title: 'Duration', name: 'duration', format: duration, isListed: true},
  {title: 'Run time', name: 'runTime', format: duration},
  {title: 'Deserialization', name: 'deserializeTime', format: duration},
  {title: 'Fetch wait', name: 'fetchWait', format: duration},
  {title: 'Shuffle write time', name: 'shuffleWriteTime', format: duration},
  {title: 'Input', name: 'input', format: bytes, isListed: true},
  {title: 'Input records', name: 'inputRecords', format: count},
  {title: 'Shuffle read', name: 'shuffleRead', format: bytes, isListed: true},
  {title: 'Read remotely', name: 'remoteRead', format: bytes},
  {title: 'Records read', name: 'shuffleReadRecords', format: count, isListed: true},
  {title: 'Shuffle write', name: 'shuffleWrite', format: bytes, isListed: true},
  {title: 'Records written', name: 'shuffleWriteRecords', format: count},
  {title: 'Spill in memory', name: 'memorySpill', format: bytes},
  {title: 'Spill', name: 'diskSpill', format: bytes, isListed: true},
  {title: 'Output', name: 'output', format: bytes, isListed: true},
  {title: 'Output records', name: 'outputRecords', format: count},
  {title: 'Peak memory', name: 'peakMemory', format: bytes, isListed: true},
  {title: 'Result', name: 'result', format: bytes},
];

export class Tasks {
  /**
   * @param {StageTasks} resource
   * @param {number} time Up to which running tasks have lasted.
   */
  constructor(resource, time) {
    this.resource = resource;
    this.zeros = new Float64Array(resource.count);
    this.durations = Float64Array.from(resource.columns.duration ?? this.zeros);
    this.all = Array.from(this.zeros.keys());
    /** @type {Map<TaskColumn, number[]>} */
    this.knownQuartiles = new Map();
    const [status, launch] = [this.column('status'), this.column('launch')];
    this.end = 1;
    for (const task of this.all) {
      if (status[task] < taskStatus.succeeded)
        this.durations[task] = Math.max(time - resource.origin - launch[task], 0);
      this.end = Math.max(this.end, launch[task] + this.durations[task]);
    }
    this.succeeded = this.all.filter((task) => status[task] === taskStatus.succeeded);
    this.metrics = taskMetrics.filter(({name}) => name === 'duration' || name in resource.columns);
  }

  /**
   * @param {TaskColumn} name
   * @returns {number[] | Float64Array}
   */
  column(name) {
    return name === 'duration' ? this.durations : (this.resource.columns[name] ?? this.zeros);
  }

  /** @param {number} task */
  executorOf(task) {
    return this.resource.executors[this.column('executor')[task]];
  }

  /** @param {number} task */
  statusOf(task) {
    return taskStatusNames[this.column('status')[task]];
  }

  /**
   * The least, the three quartiles and the greatest, among the tasks that succeeded.
   * @param {TaskColumn} name
   */
  quartiles(name) {
    let known = this.knownQuartiles.get(name);
    if (!known) {
      const column = this.column(name);
      const sorted = new Float64Array(this.succeeded.map((task) => column[task])).sort();
      known = [0, 0.25, 0.5, 0.75, 1].map((share) => sorted[Math.floor(share * (sorted.length - 1))] ?? 0);
      this.knownQuartiles.set(name, known);
    }
    return known;
  }
}

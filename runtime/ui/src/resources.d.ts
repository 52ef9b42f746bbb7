// What runtime/src/ui writes. Times count microseconds from 1970, durations are microseconds, sizes bytes.

type MetricName =
  | 'deserializeTime'
  | 'runTime'
  | 'fetchWait'
  | 'shuffleWriteTime'
  | 'input'
  | 'inputRecords'
  | 'output'
  | 'outputRecords'
  | 'shuffleRead'
  | 'remoteRead'
  | 'shuffleReadRecords'
  | 'shuffleWrite'
  | 'shuffleWriteRecords'
  | 'memorySpill'
  | 'diskSpill'
  | 'peakMemory'
  | 'result';

/** Zeros are left out, here and among the columns of a table. */
type Metrics = Partial<Record<MetricName, number>>;
type Counts = Record<'active' | 'succeeded' | 'failed' | 'killed', number>;
type Pair = {key: string; value: string};
type Span = {start: number | null; end: number | null};
type Work = {counts: Counts; taskTime: number; totals: Metrics};
type Progress = {tasks: number; done: number; counts: Counts};

interface Application {
  id: string;
  name: string;
  user: string;
  start: number;
  end: number | null;
  now: number;
  droppedEvents: number;
  jobs: number;
  failedJobs: number;
  counts: Counts;
}

interface Job extends Span, Progress {
  id: number;
  name: string;
  description: string;
  group: string;
  status: 'running' | 'succeeded' | 'failed' | 'unknown';
  failure: string;
  stages: number[];
  skippedStages: number[];
  doneStages: number;
}

interface Cause {
  kind: string;
  text: string;
  isKill: boolean;
  tasks: number;
  firstTask: number;
}

/** One attempt. */
interface Stage extends Span, Progress, Work {
  id: number;
  attempt: number;
  name: string;
  description: string;
  status: 'pending' | 'running' | 'succeeded' | 'failed' | 'skipped';
  failure: string;
  jobs: number[];
  parents: number[];
  rdds: {id: number; name: string; isCached: boolean}[];
  slowest: {task: number; partition: number; duration: number; median: number} | null;
  causes: Cause[];
}

/** `executor` indexes `executors`; `cause` counts the stage's causes from 1; `launch` is since `origin`. */
type TaskColumn =
  | MetricName
  | 'id'
  | 'partition'
  | 'attempt'
  | 'executor'
  | 'status'
  | 'cause'
  | 'locality'
  | 'speculative'
  | 'launch'
  | 'duration';

interface StageTasks {
  origin: number;
  count: number;
  forgotten: number;
  executors: ({id: string; host: string} & Work)[];
  columns: Partial<Record<TaskColumn, number[]>>;
}

interface Executor extends Span, Work {
  id: string;
  host: string;
  cores: number;
  memory: number;
  logs: Pair[];
  reason: string;
  cachedMemory: number;
  cachedDisk: number;
}

interface CachedRdd {
  id: number;
  name: string;
  level: string;
  isReleased: boolean;
  partitions: number;
  cached: number;
  memory: number;
  disk: number;
  places: {executor: string; partitions: number; memory: number; disk: number}[];
}

interface Recovery {
  time: number;
  path: string;
  /** -1 for none. */
  stage: number;
  executor: string;
  detail: string;
}

interface Actor {
  id: number;
  name: string;
  parent: string;
  shards: number;
  state: string;
  exitReason: string;
  /** Of one that has ended, where it last ran. */
  places: {executor: string; shards: number; actors: number; queued: number; rate: number}[];
  handled: number;
  restarts: number;
  deadMembers: number;
  lastRestarts: {time: number; name: string; executor: string; cause: string}[];
}

type ActorHistory = [time: number, rate: number, queued: number][];

/** `step` is the time since the event before. The last four columns index the lists, whose first text is empty. */
type TraceColumn = 'step' | 'kind' | 'fate' | 'sender' | 'receiver' | 'type' | 'text';

interface TraceResource {
  count: number;
  hasTimes: boolean;
  leftOutTexts: number;
  parties: string[];
  types: string[];
  texts: string[];
  columns: Partial<Record<TraceColumn, number[]>>;
}

interface Resources {
  application: Application;
  jobs: Job[];
  stages: Stage[];
  executors: Executor[];
  storage: CachedRdd[];
  settings: {settings: Pair[]; system: Pair[]};
  recoveries: Recovery[];
  actors: Actor[];
  trace: TraceResource;
  [history: `history/${number}`]: ActorHistory;
  [tasks: `tasks/${number}/${number}`]: StageTasks;
}

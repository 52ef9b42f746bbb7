// Each task as a bar in its executor's lanes. uPlot gives the axis, the cursor and the drag; the bars are ours.
import {colour, h} from '../core/dom.js';
import {duration, shortened} from '../core/format.js';
import {select} from '../core/route.js';
import {cached, change, remembered} from '../core/screen.js';
import {axis, chart, showTip} from '../parts/chart.js';
import {card} from '../parts/widgets.js';
import {Lanes} from './lanes.js';
import {Tasks, taskStatus} from './model.js';

/** What the one timeline on the page now shows. */
const scene = /** @type {{tasks: Tasks, lanes: Lanes, chosen: number, from: number, to: number}} */ ({});

/**
 * The parts of a task that has succeeded, in order, as a colour and a duration.
 * @param {Tasks} tasks
 * @param {number} task
 * @returns {[string, number][]}
 */
function phasesOf(tasks, task) {
  const run = tasks.column('runTime')[task];
  const wait = Math.min(tasks.column('fetchWait')[task], run);
  const write = Math.min(tasks.column('shuffleWriteTime')[task], run - wait);
  return [
    ['overhead', Math.max(tasks.durations[task] - run, 0)],
    ['fetch', wait],
    ['compute', run - wait - write],
    ['write', write],
  ];
}

/** @param {uPlot} plot */
function paintExecutors({ctx, bbox}) {
  const laneHeight = bbox.height / scene.lanes.count;
  Object.assign(ctx, {
    font: `${12 * devicePixelRatio}px system-ui, sans-serif`,
    textAlign: 'right',
    textBaseline: 'middle',
  });
  const [line, text] = [colour('line'), colour('muted')];
  let free = 0;
  for (const {id, first, ends} of scene.lanes.groups) {
    const middle = bbox.top + (first + ends.length / 2) * laneHeight;
    if (middle < free) continue;
    free = middle + 14 * devicePixelRatio;
    ctx.fillStyle = line;
    ctx.fillRect(bbox.left, Math.round(bbox.top + (first + ends.length + 0.25) * laneHeight), bbox.width, 1);
    ctx.fillStyle = text;
    ctx.fillText(
      shortened(id === 'driver' ? id : `executor ${id}`, 15),
      bbox.left - 10 * devicePixelRatio,
      middle,
    );
  }
}

/** @param {uPlot} plot */
function paintTasks({ctx, bbox}) {
  const {tasks, lanes, chosen, from, to} = scene;
  const [launch, status] = [tasks.column('launch'), tasks.column('status')];
  const scale = bbox.width / (to - from);
  const laneHeight = bbox.height / lanes.count;
  const height = Math.max(laneHeight * 0.82, 1);
  const colours = Object.fromEntries(
    ['overhead', 'fetch', 'compute', 'write', 'running', 'bad', 'killed', 'text'].map((name) => [
      name,
      colour(name),
    ]),
  );
  const byStatus = [colours.running, colours.running, colours.compute, colours.bad, colours.killed];
  /** @param {number} task */
  const barOf = (task) => [
    bbox.left + (launch[task] - from) * scale,
    bbox.top + lanes.lane[task] * laneHeight,
    tasks.durations[task] * scale,
  ];

  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  // Of the many tasks that share a pixel, one is painted, in the colour of its longest phase.
  // Those that did not succeed go on top.
  const paintedTo = new Float64Array(Math.ceil(2 * lanes.count));
  for (const task of tasks.succeeded) {
    const [x, y, width] = barOf(task);
    const slot = Math.floor(2 * lanes.lane[task]);
    if (x > bbox.left + bbox.width || x + width < Math.max(paintedTo[slot], bbox.left)) continue;
    paintedTo[slot] = Math.ceil(x + width);
    const phases = phasesOf(tasks, task);
    if (width < 6) {
      ctx.fillStyle = colours[phases.reduce((most, phase) => (phase[1] > most[1] ? phase : most))[0]];
      ctx.fillRect(Math.floor(x), y, Math.ceil(width) || 1, height);
      continue;
    }
    let left = x;
    for (const [name, length] of phases) {
      ctx.fillStyle = colours[name];
      ctx.fillRect(left, y, Math.max(Math.min(length * scale, x + width - 1 - left), 0), height);
      left += length * scale;
    }
  }
  for (const task of tasks.all) {
    if (status[task] === taskStatus.succeeded) continue;
    const [x, y, width] = barOf(task);
    ctx.fillStyle = byStatus[status[task]];
    ctx.fillRect(x, y, Math.max(width - 1, 2), height);
  }
  if (chosen < 0) return;
  const [x, y, width] = barOf(chosen);
  Object.assign(ctx, {strokeStyle: colours.text, lineWidth: 2 * devicePixelRatio});
  ctx.strokeRect(x, y, Math.max(width - 1, 2), height);
}

/**
 * The task under the pointer, or -1.
 * @param {uPlot} plot
 */
function pointedTask(plot) {
  if (plot.cursor.left < 0) return -1;
  const {tasks, lanes, from, to} = scene;
  const time = plot.posToVal(plot.cursor.left, 'x');
  const lane = (plot.cursor.top / plot.over.clientHeight) * lanes.count;
  const launch = tasks.column('launch');
  let [nearest, least] = [-1, (3 * (to - from)) / plot.over.clientWidth];
  for (const task of tasks.all) {
    if (lane < lanes.lane[task] || lane >= lanes.lane[task] + 1) continue;
    const distance = Math.max(launch[task] - time, time - launch[task] - tasks.durations[task]);
    if (distance < least) [nearest, least] = [task, distance];
  }
  return nearest;
}

/**
 * @param {{range: number[] | null}} zoom
 * @returns {PlotOptions}
 */
function timelineOptions(zoom) {
  /** @type {(time: number, step: number) => string} */
  const tick = (time, step) => {
    const [unit, name] = scene.to < 1e6 ? [1e3, 'ms'] : [1e6, 's'];
    return `${(time / unit).toFixed(Math.max(0, Math.min(6, Math.ceil(-Math.log10(step / unit)))))} ${name}`;
  };
  /** @param {uPlot} plot */
  const paint = (plot) => {
    plot.ctx.save();
    paintExecutors(plot);
    paintTasks(plot);
    plot.ctx.restore();
  };
  /** @param {uPlot} plot */
  const hover = (plot) => {
    const {tasks} = scene;
    const task = pointedTask(plot);
    plot.over.style.cursor = task < 0 ? '' : 'pointer';
    showTip(
      plot,
      task < 0
        ? ''
        : `Task ${tasks.column('id')[task]} · partition ${tasks.column('partition')[task]} · ${duration(tasks.durations[task])} · ${tasks.statusOf(task)}`,
    );
  };
  /** @param {uPlot} plot */
  const zoomIn = (plot) => {
    const {left, width} = plot.select;
    const range = [plot.posToVal(left, 'x'), plot.posToVal(left + width, 'x')];
    if (width > 4 && range[1] - range[0] >= 10) change(zoom, {range});
    plot.setSelect({left: 0, top: 0, width: 0, height: 0}, false);
  };
  /** @param {uPlot} plot */
  const listen = (plot) => {
    plot.over.addEventListener('dblclick', () => change(zoom, {range: null}));
    plot.over.addEventListener('click', () =>
      select('task', scene.tasks.column('id')[pointedTask(plot)] ?? -1),
    );
  };
  return {
    padding: [4, 28, 0, 112],
    cursor: {y: false, points: {show: false}, drag: {x: true, y: false, setScale: false}},
    scales: {x: {time: false, range: () => [scene.from, scene.to]}, y: {range: () => [0, 1]}},
    axes: [axis(tick, {space: 90}), {show: false}],
    series: [{}, {}],
    hooks: {draw: [paint], setCursor: [hover], setSelect: [zoomIn], ready: [listen]},
  };
}

/**
 * @param {string} key Of the stage attempt.
 * @param {Tasks} tasks
 * @param {number} chosen A task, or -1.
 */
export function timeline(key, tasks, chosen) {
  const zoom = remembered(`zoom:${key}`, {range: /** @type {number[] | null} */ (null)});
  const lanes = cached('lanes', [tasks], () => new Lanes(tasks));
  const [from, to] = zoom.range ?? [0, tasks.end * 1.005];
  Object.assign(scene, {tasks, lanes, chosen, from, to});

  /** @type {(label: string, title: string, factor: number, shift: number) => VNode} */
  const button = (label, title, factor, shift) => {
    const length = Math.max((to - from) * factor, 10);
    const start = Math.max(0, Math.min((from + to - length) / 2 + shift * length, tasks.end - length));
    const onClick = () => change(zoom, {range: length >= tasks.end ? null : [start, start + length]});
    return h('button', {title, 'aria-label': title, onClick, disabled: factor >= 1 && !zoom.range}, label);
  };
  const legend = [
    ['overhead', 'scheduling'],
    ['fetch', 'fetch wait'],
    ['compute', 'compute'],
    ['write', 'shuffle write'],
    ['running', 'running'],
    ['bad', 'failed'],
    ['killed', 'killed'],
  ];
  return card(
    'Task timeline',
    chart({
      key,
      label: 'The tasks of each executor over time. Drag to zoom.',
      height: Math.round(Math.min(Math.max(lanes.count * 20, 48), 480)) + 36,
      inputs: [tasks, chosen, from, to],
      data: () => [
        [from, to],
        [null, null],
      ],
      options: () => timelineOptions(zoom),
    }),
    [
      h(
        'ul.legend',
        legend.map(([name, label]) => h('li', h('i', {style: {background: `var(--${name})`}}), label)),
      ),
      button('←', 'Earlier', 1, -0.5),
      button('→', 'Later', 1, 0.5),
      button('+', 'Zoom in', 0.5, 0),
      button('−', 'Zoom out', 2, 0),
      button('All', 'Show all', Infinity, 0),
    ],
  );
}

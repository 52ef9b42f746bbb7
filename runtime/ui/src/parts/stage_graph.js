// A job's stages and the shuffles between them, laid out by dagre.
import {h} from '../core/dom.js';
import {bytes, count, duration, shortened} from '../core/format.js';
import {stageAddress} from '../core/route.js';
import {cached} from '../core/screen.js';
import {skewOf} from './findings.js';
import {lasted, toneOf} from './widgets.js';

const box = {width: 216, head: 58, line: 17, mostLines: 6};
const mostDrawnStages = 150;

/** @param {Stage} stage */
function rddLines(stage) {
  const lines = [...stage.rdds]
    .sort((one, other) => one.id - other.id)
    .map((rdd) => shortened(rdd.name, rdd.isCached ? 22 : 31) + (rdd.isCached ? ' · cached' : ''));
  if (lines.length > box.mostLines)
    lines.splice(2, lines.length - box.mostLines + 1, `${lines.length - box.mostLines + 1} more`);
  return lines;
}

/** @param {Stage[]} stages */
function layOut(stages) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({rankdir: 'LR', nodesep: 20, ranksep: 72, marginx: 4, marginy: 4});
  const ids = new Set(stages.map((stage) => stage.id));
  for (const stage of stages)
    graph.setNode(`${stage.id}`, {
      width: box.width,
      height: box.head + box.line * rddLines(stage).length + 8,
    });
  for (const stage of stages) {
    for (const parent of stage.parents.filter((id) => ids.has(id) && id !== stage.id)) {
      graph.setEdge(`${parent}`, `${stage.id}`, {width: 40, height: 14, labelpos: 'c'});
    }
  }
  dagre.layout(graph);
  return graph;
}

/**
 * @param {Stage} stage
 * @param {GraphPoint & GraphSize} place
 */
function stageBox(stage, {x, y, width, height}) {
  const skew = skewOf(stage);
  const inner = width - 24;
  const hasRun = stage.status !== 'skipped' && stage.status !== 'pending';
  const summary = hasRun
    ? `${count(stage.done)}/${count(stage.tasks)} tasks · ${duration(lasted(stage))}`
    : `${count(stage.tasks)} tasks`;
  return h(
    `a.stage.${toneOf(stage.status)}`,
    {
      key: stage.id,
      href: stageAddress(stage, skew?.task),
      'aria-label': `Stage ${stage.id}, ${stage.status}`,
    },
    h(
      'g',
      {transform: `translate(${x - width / 2} ${y - height / 2})`},
      h('title', stage.name),
      h('rect.frame', {width, height, rx: 8}),
      h('text.name', {x: 12, y: 21}, `Stage ${stage.id}`),
      h(
        skew ? 'text.state.warn' : 'text.state',
        {x: width - 12, y: 21},
        skew ? `skew ${skew.ratio}` : stage.status,
      ),
      h('text.muted', {x: 12, y: 38}, summary),
      h('rect.rail', {x: 12, y: 46, width: inner, height: 3}),
      hasRun &&
        h('rect.done', {x: 12, y: 46, width: inner * Math.min(stage.done / stage.tasks || 0, 1), height: 3}),
      rddLines(stage).map((line, at) => h('text', {x: 12, y: box.head + 10 + box.line * at}, line)),
    ),
  );
}

/** @param {GraphPoint[]} points */
function curveThrough(points) {
  return points
    .map(({x, y}, at) => {
      if (at === 0) return `M${x} ${y}`;
      const middle = (points[at - 1].x + x) / 2;
      return `C${middle} ${points[at - 1].y} ${middle} ${y} ${x} ${y}`;
    })
    .join('');
}

/** @param {Stage[]} allStages One attempt of each, by rising id. */
export function stageGraph(allStages) {
  const stages = allStages.slice(-mostDrawnStages);
  const shape = JSON.stringify(stages.map((stage) => [stage.id, stage.parents, stage.rdds.length]));
  const graph = cached('graph', [shape], () => layOut(stages));
  const edges = graph.edges().map((ends) => {
    const {points} = graph.edge(ends);
    const [from, to] = [graph.node(ends.v), graph.node(ends.w)];
    const [start, end] = [from.x + from.width / 2, to.x - to.width / 2];
    // An edge that passes other stages follows dagre's way round them.
    const between = points.slice(1, -1).filter(({x}) => points.length > 3 && x > start + 48);
    const course = [{x: start, y: from.y}, {x: start + 48, y: from.y}, ...between, {x: end - 8, y: to.y}];
    const written = stages.find((stage) => `${stage.id}` === ends.v)?.totals.shuffleWrite;
    return h(
      'g.edge',
      h('path', {d: curveThrough(course)}),
      h('path.head', {d: `M${end} ${to.y}l-8 -4v8z`}),
      written !== undefined && h('text', {x: start + 6, y: from.y - 6}, bytes(written)),
    );
  });
  const {width, height} = graph.graph();
  return [
    stages.length < allStages.length &&
      h('p.muted.padded', `The last ${stages.length} of ${count(allStages.length)} stages.`),
    h(
      'div.scroller.graph',
      h(
        'svg',
        {width, height},
        edges,
        stages.map((stage) => stageBox(stage, graph.node(`${stage.id}`))),
      ),
    ),
  ];
}

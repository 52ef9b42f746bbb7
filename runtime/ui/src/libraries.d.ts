// The parts of the libraries in third_party that the pages use.

interface VNode {
  type: unknown;
  props: object;
}
type Child = VNode | string | number | boolean | null | undefined | Child[];
type Props = Record<string, unknown>;

declare const preact: {
  h(tag: string, props: Props, ...children: Child[]): VNode;
  render(content: Child, parent: Element): void;
  isValidElement(value: unknown): value is VNode;
};

interface GraphPoint {
  x: number;
  y: number;
}
interface GraphSize {
  width: number;
  height: number;
}
declare namespace dagre {
  namespace graphlib {
    class Graph {
      setGraph(options: {
        rankdir: string;
        nodesep: number;
        ranksep: number;
        marginx: number;
        marginy: number;
      }): void;
      setNode(id: string, size: GraphSize): void;
      setEdge(from: string, to: string, label: GraphSize & {labelpos: string}): void;
      graph(): GraphSize;
      node(id: string): GraphPoint & GraphSize;
      edges(): {v: string; w: string}[];
      edge(edge: {v: string; w: string}): GraphPoint & {points: GraphPoint[]};
    }
  }
  function layout(graph: graphlib.Graph): void;
}

type PlotData = ArrayLike<number | null>[];
interface PlotAxis {
  show?: boolean;
  scale?: string;
  size?: number;
  space?: number;
  font?: string;
  stroke?: () => string;
  grid?: {stroke: () => string; width: number};
  ticks?: {show: boolean};
  incrs?: number[];
  values?: (plot: uPlot, ticks: number[], axis: number, space: number, step: number) => string[];
}
interface PlotOptions {
  padding?: number[];
  legend?: {show: boolean};
  cursor?: {y?: boolean; points?: {show: boolean}; drag?: {x: boolean; y: boolean; setScale: boolean}};
  scales: Record<string, {time?: boolean; range?: (plot: uPlot, min: number, max: number) => number[]}>;
  axes: PlotAxis[];
  series: {
    stroke?: () => string;
    fill?: () => string;
    width?: number;
    points?: {show: boolean};
    paths?: unknown;
  }[];
  hooks?: Partial<Record<'draw' | 'setSelect' | 'setCursor' | 'ready', ((plot: uPlot) => void)[]>>;
}
declare class uPlot {
  static paths: {bars(options: {size: number[]}): unknown};
  constructor(options: PlotOptions & GraphSize, data: PlotData, parent: HTMLElement);
  ctx: CanvasRenderingContext2D;
  over: HTMLElement;
  data: PlotData;
  width: number;
  height: number;
  bbox: GraphSize & {left: number; top: number};
  select: GraphSize & {left: number; top: number};
  cursor: {left: number; top: number; idx: number | null};
  setData(data: PlotData): void;
  setSize(size: GraphSize): void;
  setSelect(area: GraphSize & {left: number; top: number}, firesHook: boolean): void;
  posToVal(position: number, scale: string): number;
  destroy(): void;
}

// The backward pass over TF.js's tape. Unlike TF.js's own, it tells a gradient which inputs count, takes complex values,
// and frees the tape after an error.
import { add, clone, engine, ones, Tensor, tidy, util } from '@tensorflow/tfjs-core';
import { isFirst, override } from './patch';

interface TapeNode {
  kernelName: string;
  inputs: Record<string, Tensor | undefined>;
  outputs: Tensor[];
  saved: Tensor[];
  gradient?(dys: (Tensor | undefined)[]): Record<string, () => Tensor>;
}

interface Internals {
  state: { activeTape: TapeNode[] | null; gradientDepth: number };
  startTape(): void;
  endTape(): void;
  gradients(
    f: () => Tensor,
    xs: Tensor[],
    dy?: Tensor,
    allowNone?: boolean,
  ): { value: Tensor; grads: (Tensor | undefined)[] };
}

/** Shared, since the gradients may be those of another copy of this package. */
const NEEDED = Symbol.for('weft.neededInputs');
const shared = engine() as { [NEEDED]?: string[] };

/** While a registered gradient function runs, the names of the inputs whose gradients will be asked for. */
export const neededInputs = () => shared[NEEDED];

/** The nodes that depend on `xs`, last first, each with the names of its inputs that do. */
function pathFrom(xs: Tensor[], tape: TapeNode[]): [TapeNode, string[]][] {
  const reached = new Set(xs.map(({ id }) => id));
  const path: [TapeNode, string[]][] = [];
  for (const node of tape) {
    const names = Object.keys(node.inputs).filter((name) => reached.has(node.inputs[name]?.id as number));
    if (names.length === 0) continue;
    for (const { id } of node.outputs) reached.add(id);
    path.push([node, names]);
  }
  return path.reverse();
}

function checked(dx: Tensor, x: Tensor, name: string, { kernelName }: TapeNode): Tensor {
  const fault = `Error in gradient for op ${kernelName}. The gradient of input`;
  if (dx.dtype !== 'float32' && x.dtype !== 'complex64') {
    throw new Error(`${fault} ${name} must have 'float32' dtype, but has '${dx.dtype}'`);
  }
  if (!util.arraysEqual(dx.shape, x.shape)) {
    throw new Error(
      `${fault} '${name}' has shape '${dx.shape}', which does not match the shape of the input '${x.shape}'`,
    );
  }
  return dx;
}

const isCopy = ({ inputs: { x }, outputs: [y] }: TapeNode) =>
  y.dtype === 'complex64' && x?.dataId === y.dataId && util.arraysEqual(x.shape, y.shape);

/** Adds to the gradients, which are by the ids of their tensors. False if no node has one. */
function propagate(path: [TapeNode, string[]][], sums: Map<number, Tensor>): boolean {
  let reached = false;
  for (const [node, names] of path) {
    const dys = node.outputs.map(({ id }) => sums.get(id));
    if (!dys.some(Boolean)) continue;
    reached = true;
    if (!node.gradient) throw new Error(`Cannot compute gradient: gradient function not found for ${node.kernelName}.`);
    shared[NEEDED] = names;
    // TF.js's copies cast their gradient to float32.
    const thunks = isCopy(node) ? { x: () => clone(dys[0] as Tensor) } : node.gradient(dys);
    for (const name of names) {
      if (!(name in thunks)) {
        throw new Error(`Cannot backprop through input ${name}. Available gradients found: ${Object.keys(thunks)}.`);
      }
      const x = node.inputs[name] as Tensor;
      const dx = checked(thunks[name](), x, name, node);
      const sum = sums.get(x.id);
      sums.set(x.id, sum ? add(sum, dx) : dx);
    }
  }
  return reached;
}

export function replaceBackwardPass(applies: () => boolean): void {
  if (!isFirst(engine(), 'gradients')) return;
  override(engine() as unknown as Internals, 'gradients', function (gradients, f, xs, dy, allowNone) {
    // TF.js's own refuses these arguments.
    if (!applies() || xs.length === 0 || (dy && dy.dtype !== 'float32'))
      return gradients.call(this, f, xs, dy, allowNone);
    const { state } = this;
    this.startTape();
    const tape = state.activeTape as TapeNode[];
    try {
      let value: Tensor;
      try {
        value = tidy('forward', f);
      } finally {
        this.endTape();
      }
      util.assert(value instanceof Tensor, () => 'The result y returned by f() must be a tensor.');
      return tidy('backward', () => {
        const sums = new Map([[value.id, dy ?? ones(value.shape)]]);
        if (!propagate(pathFrom(xs, tape), sums) && !allowNone) {
          throw new Error(
            'Cannot compute gradient of y=f(x) with respect to x. Make sure that the f you passed encloses all operations that lead from x to y.',
          );
        }
        return { value, grads: xs.map(({ id }) => sums.get(id) as Tensor) };
      });
    } finally {
      shared[NEEDED] = undefined;
      if (state.gradientDepth === 0) {
        for (const { saved } of tape) for (const tensor of saved) tensor.dispose();
        state.activeTape = null;
      }
    }
  });
}

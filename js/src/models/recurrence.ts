// Runs TF.js's recurrent layers as a loop of the engine. The cell's JavaScript runs at most once, whatever the length.
import {
  add,
  cast,
  expandDims,
  mul,
  reverse,
  sub,
  tidy,
  transpose,
  zeros,
  type RNN,
  type Tensor,
} from '@tensorflow/tfjs';
import { unobservedBackend } from '../backend/active';
import type { WeftBackend } from '../backend/backend';
import { withEngineGradient } from '../backend/pullback';
import { prototypeOf } from '../tfjs/classes';
import { gradientDepth, withValues } from '../tfjs/engine';
import { override } from '../tfjs/patch';
import { asList } from '../tfjs/lists';
import { Replay } from './replay';

interface CallOptions {
  mask?: Tensor | Tensor[] | null;
  training?: boolean;
  initialState?: Tensor[];
}

const swapFirstAxes = (x: Tensor) => transpose(x, [1, 0, ...[...x.shape.keys()].slice(2)]);

const cellReplays = new WeakMap<RNN, Replay>();

function replayOf(backend: WeftBackend, layer: RNN): Replay {
  let replay = cellReplays.get(layer);
  if (replay?.backend !== backend) {
    replay = new Replay(backend, { purpose: 'predict', roots: () => ({ cell: layer.cell }), inline: true });
    cellReplays.set(layer, replay);
  }
  return replay;
}

/** The final states, and then the first state of every step if that is wanted. Empty if there can be no loop. */
function runLoop(replay: Replay, layer: RNN, states: Tensor[], sequences: Tensor[], training?: boolean): Tensor[] {
  const { backend } = replay;
  backend.scheduler.record(0);
  const { object: loop, tensors } = backend.invoke('OpenLoop', {}, { states, sequences });
  if (loop === undefined) return [];
  try {
    const before = backend.toTensors(tensors);
    const [x, mask] = before.splice(states.length);
    const step = (inputs: Tensor[]) => layer.cell.call(inputs, { training }) as Tensor[];
    // In training, a cell draws its masks and keeps them.
    const [, ...stepped] = (training ? undefined : replay.run([x, ...before], step)) ?? step([x, ...before]);
    const next = mask ? stepped.map((state, i) => add(mul(state, mask), mul(before[i], sub(1, mask)))) : stepped;
    return backend.invokeModel(
      'CloseLoop',
      { loop },
      { states: next, outputs: layer.returnSequences ? [next[0]] : [] },
    );
  } finally {
    loop.release();
  }
}

function initialStates(layer: RNN, x: Tensor): Tensor[] {
  if (layer.stateful) return layer.states;
  // TF.js gets its zeros by summing a tensor as large as the input.
  const isUsual = x.rank === 3 && layer.getInitialState === prototypeOf<RNN>('RNN').getInitialState;
  return isUsual ? asList(layer.cell.stateSize).map((size) => zeros([x.shape[0], size])) : layer.getInitialState(x);
}

function callAsLoop(replay: Replay, layer: RNN, x: Tensor, options: CallOptions): Tensor | Tensor[] | undefined {
  const initial = options.initialState ?? initialStates(layer, x);
  if (initial.length !== asList(layer.cell.stateSize).length || initial.some((state) => state == null))
    return undefined;
  const sequences = [x];
  if (options.mask != null) {
    const mask = cast(cast(options.mask as Tensor, 'bool'), 'float32');
    sequences.push(mask.rank === x.rank - 1 ? expandDims(mask, -1) : mask);
    if (sequences[1].rank !== x.rank || sequences[1].shape[1] !== x.shape[1]) return undefined;
  }
  const weights = [...new Set(layer.cell.weights)].map((weight) => weight.read());
  const states = withEngineGradient([x, ...initial, ...weights], ([input, ...rest]) => {
    const timeMajor = [input, ...sequences.slice(1)].map(swapFirstAxes);
    const ordered = layer.goBackwards ? timeMajor.map((each) => reverse(each, 0)) : timeMajor;
    const first = rest.splice(0, initial.length);
    return withValues(weights, rest, () => runLoop(replay, layer, first, ordered, options.training));
  });
  if (states.length === 0) return undefined;
  const output = layer.returnSequences ? swapFirstAxes(states.pop() as Tensor) : states[0].clone();
  if (layer.stateful) layer.resetStates(states, options.training);
  return layer.returnState ? [output, ...states] : output;
}

export function runRecurrentLayersAsLoops(): void {
  override(prototypeOf<RNN>('RNN'), 'call', function (unrolled, inputs, options: CallOptions | null) {
    const backend = unobservedBackend();
    const [x, ...others] = asList(inputs);
    // A single step needs no loop, but one that is planned already costs less than a new plan.
    const leastSteps = cellReplays.has(this) ? 1 : 2;
    const fits = others.length === 0 && x?.dtype === 'float32' && x.rank >= 3 && (x.shape[1] as number) >= leastSteps;
    const replay = backend && fits && !Array.isArray(options?.mask) ? replayOf(backend, this) : undefined;
    const looped =
      replay && replay.findObstacle(gradientDepth() > 0) === undefined
        ? tidy(() => callAsLoop(replay, this, x, options ?? {}))
        : undefined;
    return looped ?? unrolled.call(this, inputs, options as CallOptions);
  });
}

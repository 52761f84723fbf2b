// Runs TF.js's recurrent layers as a loop of the engine. The cell's JavaScript runs once, whatever the length.
import {
  add,
  cast,
  engine,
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
import type { WeftBackend } from '../backend/backend';
import type { NativeObject } from '../engine/native_object';
import { withEngineGradient } from './engine_gradient';
import { isPure, registeredClass, withInnerLayers } from './pure_layers';
import { asList, override, unobservedBackend } from './whole_model';

interface CallOptions {
  mask?: Tensor | Tensor[] | null;
  training?: boolean;
  initialState?: Tensor[];
}

const swapFirstAxes = (x: Tensor) => transpose(x, [1, 0, ...[...x.shape.keys()].slice(2)]);

/** The step that each layer of one model recorded last. With it, a new length runs none of the cell's JavaScript. */
export class RecordedSteps {
  static current: RecordedSteps | undefined;
  readonly loops = new Map<RNN, NativeObject>();

  /** Lets `body` use the steps, and add to them. It must be inference, on the weights that they were recorded with. */
  use<T>(body: () => T): T {
    const outer = RecordedSteps.current;
    RecordedSteps.current = this;
    try {
      return body();
    } finally {
      RecordedSteps.current = outer;
    }
  }

  release(): void {
    for (const loop of this.loops.values()) loop.release();
    this.loops.clear();
  }
}

/** The final states, and then the first state of every step if that is wanted. Empty if there can be no loop. */
function runLoop(
  backend: WeftBackend,
  layer: RNN,
  states: Tensor[],
  sequences: Tensor[],
  training?: boolean,
): Tensor[] {
  backend.scheduler.record(0);
  const recorded = training ? undefined : RecordedSteps.current?.loops;
  const known = recorded?.get(layer);
  const repeated = known ? backend.invokeModel('RepeatLoop', { loop: known }, { states, sequences }) : [];
  if (repeated.length > 0) return repeated;
  recorded?.delete(layer);
  known?.release();

  const { object: loop, tensors } = backend.invoke('OpenLoop', {}, { states, sequences });
  if (loop === undefined) return [];
  try {
    const before = backend.toTensors(tensors);
    const [x, mask] = before.splice(states.length);
    const [, ...stepped] = layer.cell.call([x, ...before], { training }) as Tensor[];
    const next = mask ? stepped.map((state, i) => add(mul(state, mask), mul(before[i], sub(1, mask)))) : stepped;
    const outputs = layer.returnSequences ? [next[0]] : [];
    const results = backend.invokeModel('CloseLoop', { loop }, { states: next, outputs });
    recorded?.set(layer, loop);
    return results;
  } finally {
    if (recorded?.get(layer) !== loop) loop.release();
  }
}

function initialStates(layer: RNN, x: Tensor): Tensor[] {
  if (layer.stateful) return layer.states;
  // TF.js gets its zeros by summing a tensor as large as the input.
  const isUsual = x.rank === 3 && layer.getInitialState === (registeredClass('RNN').prototype as RNN).getInitialState;
  return isUsual ? asList(layer.cell.stateSize).map((size) => zeros([x.shape[0], size])) : layer.getInitialState(x);
}

function callAsLoop(backend: WeftBackend, layer: RNN, x: Tensor, options: CallOptions): Tensor | Tensor[] | undefined {
  const initial = options.initialState ?? initialStates(layer, x);
  if (initial.length !== asList(layer.cell.stateSize).length || initial.some((state) => state == null))
    return undefined;
  const sequences = [x];
  if (options.mask != null) {
    const mask = cast(cast(options.mask as Tensor, 'bool'), 'float32');
    sequences.push(mask.rank === x.rank - 1 ? expandDims(mask, -1) : mask);
    if (sequences[1].rank !== x.rank || sequences[1].shape[1] !== x.shape[1]) return undefined;
  }
  const weights = layer.cell.weights.map((weight) => weight.read());
  const states = withEngineGradient([x, ...initial, ...weights], () => {
    const timeMajor = sequences.map(swapFirstAxes).map((each) => (layer.goBackwards ? reverse(each, 0) : each));
    return runLoop(backend, layer, initial, timeMajor, options.training);
  });
  if (states.length === 0) return undefined;
  const output = layer.returnSequences ? swapFirstAxes(states.pop() as Tensor) : states[0];
  if (layer.stateful) layer.resetStates(states, options.training);
  return layer.returnState ? [output, ...states] : output;
}

export function runRecurrentLayersAsLoops(): void {
  override(
    registeredClass('RNN').prototype as RNN,
    'call',
    (unrolled) =>
      function (this: RNN, inputs, options: CallOptions | null) {
        const backend = engine().state.gradientDepth < 2 ? unobservedBackend() : undefined;
        const [x, ...others] = asList(inputs);
        const fits = others.length === 0 && x?.dtype === 'float32' && x.rank >= 3 && (x.shape[1] as number) > 1;
        const looped =
          backend !== undefined && fits && !Array.isArray(options?.mask) && withInnerLayers(this.cell).every(isPure)
            ? tidy(() => callAsLoop(backend, this, x, options ?? {}))
            : undefined;
        return looped ?? unrolled.call(this, inputs, options as CallOptions);
      },
  );
}

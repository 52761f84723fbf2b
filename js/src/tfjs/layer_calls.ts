// What TF.js's executor leaves out as it runs a model: the options of each call of a layer, and masks that go with the
// tensors they belong to. It also calls a layer anew for each of its outputs.
import { keep, layers, LayersModel, Tensor, type SymbolicTensor } from '@tensorflow/tfjs';
import { isBuiltIn, markBuiltIn, type Layer } from './classes';
import { override } from './patch';

type Options = Record<string, unknown>;

/** One application of a layer in a graph. */
interface Call {
  options: Options;
  outputs: SymbolicTensor[];
  /** For each input, its position in the list of inputs without repeats. */
  places: number[];
  /** Its last run, while some of its outputs have not been asked for. */
  last?: { inputs: Tensor[]; results: Tensor[]; unasked: Set<SymbolicTensor> };
}

let upcoming: { output: SymbolicTensor; call: Call } | undefined;

/** Whenever a model computes these outputs, their layer gets the options. */
export function attachOptions(outputs: SymbolicTensor[], options: Options): void {
  // The executor would dispose of a tensor too early if it saw it twice.
  const all = outputs[0].inputs;
  const inputs = [...new Set(all)];
  const call = { options, outputs, places: all.map((input) => inputs.indexOf(input)) };
  for (const output of outputs) {
    // The executor reads `inputs` just before it applies the layer, so the getter learns which call comes next.
    Object.defineProperty(output, 'inputs', { configurable: true, get: () => ((upcoming = { output, call }), inputs) });
  }
}

function runOnce(
  output: SymbolicTensor,
  call: Call,
  inputs: Tensor[],
  run: () => Tensor | Tensor[],
): Tensor | Tensor[] {
  if (call.outputs.length === 1) return run();
  const { last } = call;
  const isSameRun = last?.inputs.every((input, i) => input === inputs[i]) && last.unasked.delete(output);
  if (last && isSameRun && !last.results[call.outputs.indexOf(output)].isDisposed) return last.results;
  const results = run() as Tensor[];
  call.last = { inputs, results, unasked: new Set(call.outputs.filter((each) => each !== output)) };
  return results;
}

const masks = new WeakMap<Tensor, Tensor>();

/** Takes over the mask, which goes with the tensor. */
export function setMask(tensor: Tensor, mask: Tensor | undefined): void {
  masks.get(tensor)?.dispose();
  if (mask === undefined) return void masks.delete(tensor);
  masks.set(tensor, keep(mask));
  override(tensor, 'dispose', (dispose) => {
    mask.dispose();
    dispose.call(tensor);
  });
}

/** The tensor's mask: one from `setMask`, or the one that TF.js's own Embedding and Masking leave on it. */
export function maskOf(tensor: Tensor): Tensor | undefined {
  const mask = masks.get(tensor) ?? tensor.kerasMask;
  return mask instanceof Tensor && !mask.isDisposed ? mask : undefined;
}

/** Marks a layer that calls `maskOf` and `setMask` itself. */
export const HANDLES_MASKS = Symbol('handles masks');

function withMasks(layer: Layer, inputs: Tensor[], options: Options, run: (options: Options) => Tensor | Tensor[]) {
  const given = inputs.map(maskOf);
  if (given.every((mask) => !mask) || HANDLES_MASKS in layer || layer instanceof LayersModel) return run(options);
  const outputs = run(masks.has(inputs[0]) ? { ...options, mask: given[0] } : options);
  if (!layer.supportsMasking) return outputs;
  const [mask] = [layer.computeMask(inputs, given as Tensor[])].flat();
  if (mask) setMask([outputs].flat()[0], given.includes(mask) ? mask.clone() : mask);
  return outputs;
}

let isInstalled = false;

/** Wraps `Layer.apply`. It is installed with the first of the engine's layers, so that other programs pay nothing. */
export function completeLayerCalls(): void {
  if (isInstalled) return;
  isInstalled = true;
  type Applied = Layer & { apply(inputs: unknown, options?: Options): Tensor | Tensor[] };
  const prototype = layers.Layer.prototype as Applied;
  const apply = prototype.apply as (this: Layer, inputs: unknown, options?: Options) => Tensor | Tensor[];
  const complete = function (this: Layer, given: unknown, options?: Options) {
    const asked = upcoming?.output.sourceLayer === this ? upcoming : undefined;
    upcoming = undefined;
    const distinct = [given].flat() as Tensor[];
    if (!(distinct[0] instanceof Tensor)) return apply.call(this, given, options);
    const inputs = asked?.call.places.map((place) => distinct[place]) ?? distinct;
    const all = asked ? { ...options, ...asked.call.options } : (options ?? {});
    const run = () => withMasks(this, inputs, all, (each) => apply.call(this, asked ? inputs : given, each));
    return asked ? runOnce(asked.output, asked.call, inputs, run) : run();
  };
  prototype.apply = (isBuiltIn(apply) ? markBuiltIn(complete) : complete) as Applied['apply'];
}

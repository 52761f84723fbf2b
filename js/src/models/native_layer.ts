// A whole Keras model, run by the engine, as one TF.js layer whose weights TF.js owns and trains.
import {
  dispose,
  engine,
  initializers,
  layers,
  type GradConfig,
  type KernelFunc,
  type LayerVariable,
  type NamedAttrMap,
  type NamedTensorMap,
  type Scalar,
  type Shape,
  type Tensor,
  type io,
} from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import type { WeftBackend } from '../backend/backend';
import { weftBackend } from '../backend/register';
import type { NativeObject } from '../engine/native_object';
import { asList, oneOrAll } from './whole_model';

export interface TensorDescription {
  name: string;
  dtype: Tensor['dtype'];
  /** -1 stands for any size. */
  shape: number[];
}

/** What the engine says of a model that it has read. */
export interface NativeDescription {
  modelTopology: object;
  weightSpecs: io.WeightsManifestEntry[];
  interface: { name: string; inputs: TensorDescription[]; outputs: TensorDescription[]; trainable: boolean[] };
}

export const kerasShape = ({ shape }: TensorDescription): Shape => shape.map((size) => (size < 0 ? null : size));

/** The attributes of the kernel, through which the forward pass hands its pullback to the gradient. */
interface Pass {
  layers: NativeObject;
  training: boolean;
  inputCount: number;
  weightCount: number;
  pullback?: NativeObject;
}

export const FORWARD_KERNEL = 'WeftForwardLayers';

/** Takes the inputs and the weights. Gives the outputs, the regularizers' penalty and the new weights. */
export const forwardKernel: KernelFunc = ({ inputs, attrs, backend }) => {
  const weft = backend as WeftBackend;
  const pass = attrs as unknown as Pass;
  const all = Object.values(inputs) as Tensor[];
  weft.scheduler.record(all.length);
  const split = { inputs: all.slice(0, pass.inputCount), weights: all.slice(pass.inputCount) };
  const { object: pullback, tensors } = weft.invoke('ForwardLayers', pass, split);
  pass.pullback = pullback;
  // The tape keeps the first output for exactly as long as it may ask for the gradient.
  weft.calls.dataOf(tensors[0].dataId).watchers = new Set([() => pullback?.release()]);
  return tensors;
};

export const forwardGradient: GradConfig = {
  kernelName: FORWARD_KERNEL,
  outputsToSave: [true],
  gradFunc: (dy, _saved, attrs) => {
    const { pullback, weightCount } = attrs as unknown as Pass;
    const all = asList(dy);
    const gradients = all.slice(0, all.length - weightCount);
    const found = weftBackend().invokeModel('BackwardLayers', { pullback }, { gradients });
    return Object.fromEntries(found.map((gradient, i) => [i, () => gradient]));
  },
};

export class NativeLayer extends layers.Layer {
  static readonly className = 'WeftLayers';
  /** In the engine's order. */
  readonly parameters: LayerVariable[] = [];
  private native: NativeObject | undefined;
  private penalty: Scalar | undefined;

  constructor(private readonly description: NativeDescription) {
    super({ name: `${description.interface.name}_layers` });
  }

  override build(): void {
    const { weightSpecs, interface: model } = this.description;
    weightSpecs.forEach(({ name, shape, dtype }, i) => {
      // Keras may give two weights one name, and TF.js may not.
      const unique = `${i}_${name.replace(/[^\w./-]/g, '_')}`;
      this.parameters.push(this.addWeight(unique, shape, dtype, initializers.zeros(), undefined, model.trainable[i]));
    });
    this.built = true;
  }

  override computeOutputShape(): Shape | Shape[] {
    const shapes = this.description.interface.outputs.map(kerasShape);
    return shapes.length === 1 ? shapes[0] : shapes;
  }

  override computeMask(): Tensor[] {
    return null as unknown as Tensor[];
  }

  override call(given: Tensor | Tensor[], { training = false }: { training?: boolean } = {}): Tensor | Tensor[] {
    const inputs = asList(given);
    const weights = this.parameters.map((parameter) => parameter.read());
    const layers = (this.native ??= this.load(weights));
    if (!training && !engine().isTapeOn()) {
      return oneOrAll(weftBackend().invokeModel('InferLayers', { layers }, { inputs, weights }));
    }
    const pass: Pass = { layers, training: Boolean(training), inputCount: inputs.length, weightCount: weights.length };
    const all = { ...[...inputs, ...weights] } as unknown as NamedTensorMap;
    // A copy, since the tape has this array.
    const results = [...engine().runKernel<Tensor[]>(FORWARD_KERNEL, all, pass as unknown as NamedAttrMap)];
    const outputs = results.splice(0, this.description.interface.outputs.length);
    this.penalty = results.shift() as Scalar;
    // Such as the statistics of batch normalization.
    this.parameters.forEach((parameter, i) => this.description.interface.trainable[i] || parameter.write(results[i]));
    dispose(results);
    return oneOrAll(outputs);
  }

  override calculateLosses(): Scalar[] {
    return this.penalty === undefined || this.penalty.isDisposed ? [] : [this.penalty];
  }

  override resetStates(): void {
    if (this.native !== undefined) weftBackend().invoke('ResetLayers', { layers: this.native });
  }

  protected override disposeWeights(): number {
    this.native?.release();
    return super.disposeWeights();
  }

  private load(weights: Tensor[]): NativeObject {
    const { modelTopology, weightSpecs } = this.description;
    const weightNames = Bytes.json(weightSpecs.map(({ name }) => name));
    return weftBackend().create('MakeLayers', { modelJson: Bytes.json({ modelTopology }), weightNames }, { weights });
  }
}

// A whole Keras model, run by the engine, as one TF.js layer whose weights TF.js owns and trains.
import {
  dispose,
  engine,
  initializers,
  layers,
  type LayerVariable,
  type Scalar,
  type Shape,
  type Tensor,
  type io,
} from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import { weftBackend } from '../backend/active';
import { withEngineGradient } from '../backend/pullback';
import type { NativeObject } from '../engine/native_object';
import { asList, oneOrAll } from './lists';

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
    const results = withEngineGradient([...inputs, ...weights], (all) =>
      weftBackend().invokeModel(
        'ForwardLayers',
        { layers, training: Boolean(training) },
        { inputs: all.slice(0, inputs.length), weights: all.slice(inputs.length) },
      ),
    );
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

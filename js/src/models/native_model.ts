import {
  input,
  io,
  LayersModel,
  serialization,
  type NamedTensorMap,
  type SymbolicTensor,
  type Tensor,
} from '@tensorflow/tfjs';
import { WEIGHTS_TO_COME } from './loading';
import { kerasShape, NativeLayer, type NativeDescription } from './native_layer';

/** Marks a saved topology that TF.js's own layers would get wrong. */
export const NATIVE_MARK = 'weft_native';

/** A `LayersModel` for a file with layers that TF.js lacks: its inputs, and one layer that holds all the rest. */
export class NativeLayersModel extends LayersModel {
  static override className = 'WeftModel';

  private constructor(
    private readonly description: NativeDescription,
    private readonly body: NativeLayer,
    inputs: SymbolicTensor[],
  ) {
    super({ name: description.interface.name, inputs, outputs: body.apply(inputs) as SymbolicTensor[] });
    this.outputNames = description.interface.outputs.map(({ name }) => name);
  }

  /** Artifacts, less the weights' bytes, from which TF.js's `loadLayersModel` makes an instance. */
  static artifactsOf(description: NativeDescription): io.ModelArtifacts {
    return {
      // TF.js puts every key and string of a config into camel case, but for a name.
      modelTopology: { class_name: this.className, config: { name: JSON.stringify(description) } },
      weightSpecs: description.weightSpecs.map((spec, i) => ({ ...spec, name: String(i) })),
    };
  }

  static override fromConfig<T extends serialization.Serializable>(
    _class: unknown,
    config: serialization.ConfigDict,
  ): T {
    const description = JSON.parse(config.name as string) as NativeDescription;
    const inputs = description.interface.inputs.map((each) =>
      input({ name: each.name, dtype: each.dtype, batchShape: kerasShape(each) }),
    );
    return new NativeLayersModel(description, new NativeLayer(description), inputs) as unknown as T;
  }

  /** Takes the names of `artifactsOf`, or those in the model's file. */
  override loadWeights(weights: NamedTensorMap, strict = true): void {
    if (WEIGHTS_TO_COME in weights) return;
    this.description.weightSpecs.forEach(({ name }, i) => {
      const value = weights[i] ?? weights[name];
      if (value !== undefined) this.body.parameters[i].write(value);
      else if (strict) throw new Error(`The weight ${name} is not set.`);
    });
  }

  override resetStates(): void {
    this.body.resetStates();
  }

  override toJSON(_unused?: unknown, asString = true): string | serialization.ConfigDict {
    const topology = { ...this.description.modelTopology, [NATIVE_MARK]: true };
    return asString ? JSON.stringify(topology) : topology;
  }

  protected override getNamedWeights(config?: io.SaveConfig): { name: string; tensor: Tensor }[] {
    return this.body.parameters.flatMap((parameter, i) =>
      config?.trainableOnly && !parameter.trainable
        ? []
        : [{ name: this.description.weightSpecs[i].name, tensor: parameter.read() }],
    );
  }
}

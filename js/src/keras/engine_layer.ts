// A layer that the engine computes. TF.js owns its weights, and trains them.
import * as tf from '@tensorflow/tfjs';
import { activeBackend } from '../backend/active';
import type { WeftBackend } from '../backend/backend';
import { Bytes, type Attributes, type Inputs } from '../backend/calls';
import { withEngineGradient } from '../backend/pullback';
import type { NativeObject } from '../engine/native_object';
import { asList, oneOrAll } from '../tfjs/lists';
import { markBuiltIn } from '../tfjs/classes';
import { isTapeOn } from '../tfjs/engine';
import { attachOptions, HANDLES_MASKS, maskOf, setMask } from '../tfjs/layer_calls';
import { noteOrigin } from '../tfjs/logits';
import { addActivityPenalty, isCollectingActivity } from '../tfjs/penalties';
import { camelCase, inCamelCase, snakeCase, verbatim } from '../tfjs/serialization';
import { dtypeOf, shapeOf, type CallLayout, type Config, type ModelDescription, type ValueType } from './description';

/** A model in the engine, and the weights that TF.js has taken from it so far. */
export interface EngineModel {
  backend: WeftBackend;
  model: NativeObject;
  description: ModelDescription;
  weights: (tf.LayerVariable | undefined)[];
}

/** What a file says of one call. */
export interface FileCall {
  arguments: Config;
  /** The types that the inputs have in the engine. */
  dtypes: string[];
  outputs?: ValueType[];
}

interface CallOptions {
  training?: boolean;
  initialState?: tf.Tensor | tf.Tensor[] | tf.SymbolicTensor | tf.SymbolicTensor[];
  mask?: tf.Tensor;
  fileCall?: FileCall;
}

/** The scheduler counts one call of a layer as this many kernels. */
const KERNELS = 8;

/** Shared, since V8 would keep a layer with accessors of its own as a dictionary, which is slow to snapshot. */
const optionAccessors = new Map<string, PropertyDescriptor>();

let isSaving = false;

/** While `body` runs, layers give their configs as a file has them. */
export function withVerbatimConfigs<T>(body: () => T): T {
  isSaving = true;
  try {
    return body();
  } finally {
    isSaving = false;
  }
}

/** TF.js takes only these characters in a name. */
export const tfjsName = (name: string) => name.replace(/[^\w./-]/g, '_').replace(/^(?![a-z\d])/i, 'layer');

export class EngineLayer extends tf.layers.Layer {
  readonly [HANDLES_MASKS] = true;
  /** It grows with each change of an option, so that no earlier trace is replayed. */
  revision = 0;
  /** In the engine's order. */
  readonly parameters: tf.LayerVariable[] = [];
  readonly #source: EngineModel;
  readonly #id: number;
  #config: Config;
  /** The arguments that make an op what it is, which serve for any later call too. */
  #usualArguments: Config = {};
  /** From its last call in a graph, since TF.js gives no dtypes when it asks for the shapes within a nested model. */
  #inputDtypes: string[] = [];
  /** The output types of the call that is being added to a graph. */
  #outputs: ValueType[] = [];

  constructor(source: EngineModel, id: number) {
    const { name, trainable, config } = source.description.layers[id];
    super({ name: tfjsName(name), trainable, batchInputShape: config.batch_input_shape as tf.Shape | undefined });
    [this.#source, this.#id, this.#config] = [source, id, config];
    for (const [key, value] of Object.entries(config)) {
      if ([value].flat(2).every((each) => each !== Object(each))) this.#exposeOption(key);
    }
  }

  get #description() {
    return this.#source.description.layers[this.#id];
  }

  /** The names of the layers of its file that are in several places, as one within it may be. */
  get sharedLayers(): string[] {
    return this.#source.description.sharedLayers;
  }

  override getClassName(): string {
    return this.#description.className;
  }

  override getConfig(): tf.serialization.ConfigDict {
    const config = { ...this.#config, name: this.name, trainable: this.trainable && !this.#isFrozen() };
    return (isSaving ? verbatim(config) : inCamelCase(config)) as tf.serialization.ConfigDict;
  }

  override get trainable(): boolean {
    return super.trainable;
  }

  override set trainable(trainable: boolean) {
    super.trainable = trainable;
    this.#config = this.#ask('ConfigureLayer', { trainable });
  }

  override get stateful(): boolean {
    return this.#description.stateful;
  }

  override resetStates(states: tf.Tensor | tf.Tensor[] = []): void {
    super.resetStates();
    this.#source.backend.invoke('ResetLayer', this.#address, { states: asList(states) });
  }

  override apply(
    given: tf.Tensor | tf.Tensor[] | tf.SymbolicTensor | tf.SymbolicTensor[],
    { initialState = [], ...options }: CallOptions = {},
  ): tf.Tensor | tf.Tensor[] | tf.SymbolicTensor | tf.SymbolicTensor[] {
    const inputs = [given, initialState].flat();
    if (inputs[0] instanceof tf.Tensor) return super.apply(inputs as tf.Tensor[], options);

    const { training, fileCall } = options;
    const call = fileCall ?? {
      arguments: { ...this.#usualArguments, ...(training != null && { training }) },
      dtypes: [],
    };
    this.#inputDtypes = inputs.map(({ dtype }) => dtype);
    if (this.getClassName() === 'Op') this.#usualArguments = call.arguments;
    const types = call.outputs ?? this.inferOutputs(inputs, call);
    this.#outputs = [...types];
    const outputs = asList(
      super.apply(oneOrAll(inputs as tf.SymbolicTensor[]), verbatim(call.arguments)) as tf.SymbolicTensor[],
    );
    outputs.forEach((output, i) => Object.assign(output, { dtype: dtypeOf(types[i]) }));
    attachOptions(outputs, { fileCall: call });
    return oneOrAll(outputs);
  }

  override computeOutputShape(given: tf.Shape | tf.Shape[]): tf.Shape | tf.Shape[] {
    const shapes = (Array.isArray(given[0]) ? given : [given]) as tf.Shape[];
    const inputs = shapes.map((shape, i) => ({
      shape,
      dtype: this.#inputDtypes[i] === 'string' ? 'string' : 'float32',
    }));
    const outputs = this.#outputs.splice(0);
    const types =
      outputs.length > 0 ? outputs : this.inferOutputs(inputs, { arguments: this.#usualArguments, dtypes: [] });
    return oneOrAll(types.map(shapeOf));
  }

  override build(): void {
    const { backend, model, description, weights } = this.#source;
    const ids = this.#description.weights.filter((id) => weights[id] === undefined);
    const values = backend.toTensors(backend.invoke('TakeWeights', { model, ids }).tensors);
    this.setFastWeightInitDuringBuild(false);
    for (const id of this.#description.weights) {
      const { name, trainable, frozen, constrained } = description.weights[id];
      const value = values[ids.indexOf(id)];
      if (value === undefined) {
        const shared = weights[id] as tf.LayerVariable;
        if (trainable) this._trainableWeights.push(shared);
        else
          this.nonTrainableWeights = [
            ...this.parameters.filter((each) => !this._trainableWeights.includes(each)),
            shared,
          ];
      } else {
        const start = { apply: () => value } as unknown as ReturnType<typeof tf.initializers.zeros>;
        const own = tfjsName(name.slice(name.startsWith(`${this.name}/`) ? this.name.length + 1 : 0));
        weights[id] = Object.assign(this.addWeight(own, value.shape, 'float32', start, undefined, trainable), {
          trainable: !frozen,
          // TF.js applies a `constraint` whenever a weight is set. This one applies only after a training step.
          stepConstraint: constrained ? markBuiltIn((x: tf.Tensor) => this.#ofWeight('ConstrainWeight', id, x)) : null,
        });
      }
      this.parameters.push(weights[id] as tf.LayerVariable);
      const member = camelCase(name.slice(name.lastIndexOf('/') + 1));
      if (!(member in this)) Object.defineProperty(this, member, { value: weights[id] });
    }
    this.built = true;
  }

  override call(given: tf.Tensor | tf.Tensor[], options: CallOptions = {}): tf.Tensor | tf.Tensor[] {
    const { backend } = this.#source;
    if (isTapeOn() && activeBackend() !== backend) {
      throw new Error(`The layer '${this.name}' has a gradient only on the back end that it was loaded on.`);
    }
    const inputs = asList(given);
    const weights = this.parameters.map((parameter) => parameter.read() as tf.Variable);
    const masks = inputs.map(maskOf);
    // A mask that the executor hands on may be another tensor's.
    if (!options.fileCall && options.mask instanceof tf.Tensor) masks[0] = options.mask.cast('bool');
    const attributes = {
      ...this.#address,
      arguments: Bytes.json(options.fileCall?.arguments ?? this.#usualArguments),
      dtypes: Bytes.json(options.fileCall?.dtypes ?? []),
      masksAt: masks.flatMap((mask, i) => (mask ? [i] : [])),
      training: Boolean(options.training),
      frozen: !this.trainable || this.#isFrozen(),
      wantsLosses: isCollectingActivity(),
    };
    let layout!: CallLayout;
    const results = withEngineGradient([...inputs, ...weights], (all) => {
      backend.scheduler.record(KERNELS);
      const operands = { inputs: all.slice(0, inputs.length), weights: all.slice(inputs.length) };
      const [json, ...tensors] = backend.invoke('CallLayer', attributes, {
        ...operands,
        masks: masks.filter(Boolean),
      } as Inputs).tensors;
      layout = backend.takeJson(json);
      return backend.toTensors(tensors);
    });

    for (const input of inputs.slice(0, layout.unmasked)) setMask(input, undefined);
    for (const [weight, result] of layout.assigned) weights[weight].assign(results[result]);
    for (const loss of layout.losses) addActivityPenalty(results[loss]);
    const outputs = layout.outputs.map(({ value, mask, logits, activation, bare }) => {
      if (mask !== null) setMask(results[value], results[mask].clone());
      if (logits !== undefined) noteOrigin(results[value], { logits: results[logits], activation, bare });
      return results[value];
    });
    tf.dispose(results.filter((result) => !outputs.includes(result)));
    return oneOrAll(outputs);
  }

  /** Keras 3 does not penalize a weight that it does not train. */
  override calculateLosses(): tf.Scalar[] {
    const { weights, library } = this.#source.description;
    return this.#description.weights.flatMap((id, i) => {
      const weight = this.parameters[i];
      const counts = weights[id].regularized && (library !== 'keras3' || (weight.trainable && this.trainable));
      return counts ? [this.#ofWeight('PenalizeWeight', id, weight.read()) as tf.Scalar] : [];
    });
  }

  /** Skips the weights that another layer shares and has already disposed of. */
  protected override disposeWeights(): number {
    const own = this.parameters.filter((weight) => !(weight as unknown as { val: tf.Variable }).val.isDisposed);
    own.forEach((weight) => weight.dispose());
    return own.length;
  }

  get #address() {
    return { model: this.#source.model, layer: this.#id };
  }

  #ask<T>(service: string, attributes: Attributes): T {
    return this.#source.backend.ask(service, { ...this.#address, ...attributes });
  }

  /** TF.js freezes a model by the weights of its layers. */
  #isFrozen(): boolean {
    return this._trainableWeights.length > 0 && this._trainableWeights.every((weight) => !weight.trainable);
  }

  protected inferOutputs(inputs: { shape: tf.Shape; dtype: string }[], call: FileCall): ValueType[] {
    const types = inputs.map(({ shape, dtype }, i) => ({ shape, dtype: call.dtypes[i] ?? dtype }));
    return this.#ask('InferOutputTypes', { arguments: Bytes.json(call.arguments), types: Bytes.json(types) });
  }

  #ofWeight(service: string, id: number, weight: tf.Tensor): tf.Tensor {
    const { backend, model } = this.#source;
    return withEngineGradient([weight], ([value]) => {
      backend.scheduler.record(1);
      return backend.toTensors(backend.invoke(service, { model, id }, { value }).tensors);
    })[0];
  }

  /** Makes an option a member of the layer, which can be read and changed as on TF.js's own layers. */
  #exposeOption(key: string): void {
    if (camelCase(key) in this) return;
    const accessors = optionAccessors.get(key) ?? EngineLayer.#accessorsOf(key);
    optionAccessors.set(key, accessors);
    Object.defineProperty(this, camelCase(key), accessors);
  }

  /** Static, so that they hold on to no layer. */
  static #accessorsOf(key: string): PropertyDescriptor {
    return {
      get(this: EngineLayer) {
        return inCamelCase(this.#config[key]);
      },
      set(this: EngineLayer, given: unknown) {
        const value = given instanceof tf.serialization.Serializable ? given.getClassName() : given;
        const config = { ...this.#config, [key]: typeof value === 'string' ? snakeCase(value) : value };
        this.#config = this.#ask('ConfigureLayer', { config: Bytes.json(config) });
        this.revision++;
      },
    };
  }
}

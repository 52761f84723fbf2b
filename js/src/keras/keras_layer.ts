// Any of the engine's classes of layer, for the program's own layers to hold.
import * as tf from '@tensorflow/tfjs';
import { weftBackend } from '../backend/active';
import { Bytes } from '../backend/calls';
import type { NativeObject } from '../engine/native_object';
import { completeLayerCalls } from '../tfjs/layer_calls';
import { snakeCase } from '../tfjs/serialization';
import type { Config, ModelDescription } from './description';
import { EngineLayer, type FileCall, type EngineModel } from './engine_layer';

type Value = tf.Tensor | tf.SymbolicTensor;

/** What `kerasLayer` makes. In the engine, it is the only layer of a model of its own. */
export class KerasLayer extends EngineLayer {
  readonly #source: EngineModel;

  constructor(source: EngineModel, id: number) {
    super(source, id);
    this.#source = source;
  }

  /** The engine's model. */
  get source(): EngineModel {
    return this.#source;
  }

  /** Options but `training` are arguments of the call, and a tensor among them is a further input. */
  override apply(given: Value | Value[], { training, ...options }: Config = {}) {
    if (options.fileCall) return super.apply(given as tf.Tensor[], { training, ...options } as object);
    const inputs = [given, (options.initialState ?? []) as Value[]].flat();
    const fileCall: FileCall = { arguments: {}, dtypes: [] };
    for (const [key, value] of Object.entries(options)) {
      if (value == null || key === 'initialState') continue;
      const isTensor = value instanceof tf.Tensor || value instanceof tf.SymbolicTensor;
      fileCall.arguments[snakeCase(key)] = isTensor ? { input: inputs.push(value) - 1 } : value;
    }
    // Inferring the outputs also builds the layer's weights in the engine.
    if (!this.built) this.inferOutputs(inputs, fileCall);
    if (inputs[0] instanceof tf.SymbolicTensor && training != null) fileCall.arguments.training = training;
    return super.apply(inputs as tf.Tensor[], { training: training as boolean | undefined, fileCall });
  }
}

let made = 0;

/** A layer of Keras 3, such as `kerasLayer('MultiHeadAttention', { numHeads: 2, keyDim: 8 })`. */
export function kerasLayer(className: string, options: Config = {}): tf.layers.Layer {
  const config = Object.fromEntries(Object.entries(options).map(([key, value]) => [snakeCase(key), value]));
  config.name ??= `${snakeCase(className)}_keras${++made}`;
  const model_config = { class_name: 'Sequential', config: { layers: [{ class_name: className, config }] } };
  const backend = weftBackend();
  const { object, tensors } = backend.invoke('OpenLayers', {
    topology: Bytes.json({ keras_version: '3', model_config }),
    specs: Bytes.json([]),
  });
  const description = backend.takeJson<ModelDescription>(tensors[0]);
  completeLayerCalls();
  const id = description.layers[0].graph?.layers.at(-1) as number;
  return new KerasLayer({ backend, model: object as NativeObject, description, weights: [] }, id);
}

import * as tf from '@tensorflow/tfjs';
import { loadLayersModel } from 'weft/browser';

export type Model = tf.LayersModel | tf.GraphModel;

/** For a model that takes any size. */
const DEFAULT_SIDE = 256;
const TIMED_RUNS = 15;
const WARM_UP_RUNS = 3;
const BUDGET_MS = 1200;

export async function loadFiles(files: File[]): Promise<Model> {
  const json = files.find(({ name }) => name.toLowerCase().endsWith('.json'));
  if (json === undefined) throw new Error('One of the files must be the model.json.');
  const topology = JSON.parse(await json.text()).modelTopology;
  if (topology == null) throw new Error(`${json.name} is not a TensorFlow.js model: it has no modelTopology.`);
  const handler = tf.io.browserFiles([json, ...files.filter((file) => file !== json)]);
  const model = await ('node' in topology ? tf.loadGraphModel(handler) : loadLayersModel(handler));
  const [{ shape }] = model.inputs;
  if (model.inputs.length === 1 && (shape == null || shape.length === 4)) return model;
  const inputs = model.inputs.map((input) => `[${input.shape}]`).join(', ');
  model.dispose();
  throw new Error(`This page feeds a model one picture, but this one takes ${inputs}.`);
}

export function inputShape(model: Model): [height: number, width: number, channels: number] {
  const size = (axis: number, otherwise: number) => Math.max(model.inputs[0].shape?.[axis] ?? 0, 0) || otherwise;
  return [size(1, DEFAULT_SIDE), size(2, DEFAULT_SIDE), size(3, 3)];
}

export function toInput(model: Model, picture: HTMLCanvasElement, [low, high]: number[]): tf.Tensor {
  const [height, width, channels] = inputShape(model);
  return tf.tidy(() => {
    const pixels = tf.image.resizeBilinear(tf.browser.fromPixels(picture, channels), [height, width]).expandDims(0);
    return model.inputs[0].dtype === 'int32' ? pixels.toInt() : pixels.mul((high - low) / 255).add(low);
  });
}

/** The caller owns the outputs, which have been read. */
export async function predict(model: Model, input: tf.Tensor): Promise<tf.Tensor[]> {
  let outputs: tf.TensorContainer;
  try {
    outputs = model.predict(input);
  } catch (error) {
    // Control flow needs this on TF.js's own back ends.
    if (!(model instanceof tf.GraphModel)) throw error;
    outputs = await model.executeAsync(input);
  }
  const tensors = tf.tensor_util.getTensorsInContainer(outputs);
  await Promise.all(tensors.map((tensor) => tensor.data()));
  return tensors;
}

/** The median, once warm. A slow back end gets fewer runs. */
export async function timePrediction(model: Model, input: tf.Tensor): Promise<number> {
  const times: number[] = [];
  for (let spent = 0; times.length < WARM_UP_RUNS + TIMED_RUNS && (spent < BUDGET_MS || times.length < WARM_UP_RUNS);) {
    const start = performance.now();
    tf.dispose(await predict(model, input));
    // The first runs plan and compile.
    if (times.push(performance.now() - start) >= WARM_UP_RUNS) spent += times[times.length - 1];
  }
  const warm = times.slice(WARM_UP_RUNS - 1).sort((a, b) => a - b);
  return warm[warm.length >> 1];
}

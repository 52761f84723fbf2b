// Graph models, layers models and Keras files, through TF.js.
import * as tf from '@tensorflow/tfjs';
import { loadLayersModel } from 'weft/browser';
import { isWeft, messageOf, type Upload } from '../messages';
import { currentBackend } from './backends';
import type { ModelSource, Output, PictureModel, Values } from './picture_model';
import { findShards } from './shards';

type Model = tf.LayersModel | tf.GraphModel;

const ANY_PICTURE = [1, -1, -1, 3];

const isGraph = ({ modelTopology }: tf.io.ModelArtifacts) => 'node' in (modelTopology as object);

async function predict(model: Model, input: tf.Tensor): Promise<tf.Tensor | tf.Tensor[] | tf.NamedTensorMap> {
  try {
    return model.predict(input);
  } catch (error) {
    // On TF.js's own back ends, a graph with control flow runs only asynchronously.
    if (!(model instanceof tf.GraphModel)) throw error;
    return model.executeAsync(input);
  }
}

async function run(model: Model, { data, shape, dtype }: Values): Promise<Output[]> {
  const input = tf.tensor(data as Float32Array, [...shape], dtype as tf.DataType);
  let results;
  try {
    results = await predict(model, input);
    const named = Object.entries<tf.Tensor>(results instanceof tf.Tensor ? [results] : results);
    const read = named.map(async ([key, tensor]) => ({
      name: model.outputs[Number(key)]?.name ?? key,
      shape: tensor.shape,
      dtype: tensor.dtype,
      data: await tensor.data(),
    }));
    return await Promise.all(read);
  } finally {
    tf.dispose([input, results]);
  }
}

async function load(artifacts: tf.io.ModelArtifacts): Promise<PictureModel> {
  const handler = { load: async () => artifacts };
  // weft's loader would run a Keras model's layers on its own engine, even in TF.js's lanes of the race.
  const loadLayers = isWeft(currentBackend()) ? loadLayersModel : tf.loadLayersModel;
  const model = await (isGraph(artifacts) ? tf.loadGraphModel(handler) : loadLayers(handler));
  const lacksWeights = model instanceof tf.LayersModel && model.weights.length > 0 && !artifacts.weightSpecs?.length;
  if (lacksWeights) {
    model.dispose();
    throw new Error('it describes a model, but has none of its weights.');
  }
  return {
    inputs: model.inputs.map(({ shape, dtype }) => ({
      shape: (shape ?? ANY_PICTURE).map((size) => size ?? -1),
      dtype: dtype ?? 'float32',
    })),
    backend: currentBackend(),
    run: (input) => run(model, input),
    dispose: () => model.dispose(),
  };
}

const sourceOf = (format: string, artifacts: tf.io.ModelArtifacts, files: Upload[]): ModelSource => ({
  format,
  usedPaths: files.map(({ path }) => path),
  rescales: /"Rescaling"|\/rescaling(_\d+)?\//.test(JSON.stringify(artifacts.modelTopology)),
  load: () => load(artifacts),
});

export async function kerasSource(model: Upload): Promise<ModelSource> {
  const file = new File([model.file], model.path);
  const artifacts = (await tf.io.browserFiles([file]).load?.()) as tf.io.ModelArtifacts;
  return { ...sourceOf('Keras', artifacts, [model]), needsWeft: true };
}

async function readModelJson(file: File): Promise<tf.io.ModelJSON> {
  let json;
  try {
    json = JSON.parse(await file.text());
  } catch (cause) {
    throw new Error(`it is damaged, or is not JSON: ${messageOf(cause)}`, { cause });
  }
  if (!(json?.modelTopology instanceof Object)) throw new Error('it is not a TF.js model: it has no modelTopology.');
  const isGroup = (group?: Record<string, unknown>) => Array.isArray(group?.paths) && Array.isArray(group.weights);
  json.weightsManifest ??= [];
  if (!json.weightsManifest.every?.(isGroup)) throw new Error('its weightsManifest is damaged.');
  return json;
}

export async function tfjsSource(model: Upload, uploads: Upload[]): Promise<ModelSource> {
  const json = await readModelJson(model.file);
  const shards = await findShards(json.weightsManifest, model, uploads);
  const specs = tf.io.getWeightSpecs(json.weightsManifest);
  const bytes = await new Blob(shards.map(({ file }) => file)).arrayBuffer();
  const artifacts = tf.io.getModelArtifactsForJSONSync(json, specs, bytes);
  if (!isGraph(artifacts) && specs.length === 0) artifacts.weightSpecs = artifacts.weightData = undefined;
  return sourceOf(isGraph(artifacts) ? 'Graph model' : 'Layers model', artifacts, [model, ...shards]);
}

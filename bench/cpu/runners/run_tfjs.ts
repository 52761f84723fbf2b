// run_tfjs wasm|tensorflow: inference and training on one of TF.js's own back ends.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import { fromFolder } from '../../model_folder';
import { readNpy } from '../../npy';
import type { PublishedModel, TrainingJob } from '../models';
import { serve, type Loaded } from './protocol';

const backend = process.argv[2];
createRequire(__filename)(backend === 'wasm' ? '@tensorflow/tfjs-backend-wasm' : '@tensorflow/tfjs-node');
tf.enableProdMode();

function readTensor(folder: string, name: string): tf.Tensor {
  const { values, shape, dtype } = readNpy(join(folder, name));
  return tf.tensor(values as Float32Array, shape, dtype);
}

async function inference(folder: string, { outputs }: PublishedModel): Promise<Loaded> {
  const artifacts = await fromFolder(folder).load();
  const load = 'node' in (artifacts.modelTopology ?? {}) ? tf.loadGraphModel : tf.loadLayersModel;
  const model = await load(tf.io.fromMemory(artifacts));
  const x = readTensor(folder, 'input.npy');
  const work = () => {
    const tensors = [model instanceof tf.GraphModel ? model.execute(x, outputs) : model.predictOnBatch(x)].flat();
    const results = tensors.map((tensor) => tensor.dataSync<'float32'>());
    tf.dispose(tensors);
    return results;
  };
  return { work, results: work(), dispose: () => (model.dispose(), x.dispose()) };
}

async function training(folder: string, { batchSize, checkedSteps }: TrainingJob): Promise<Loaded> {
  const model = await tf.loadLayersModel(fromFolder(folder));
  const [x, y] = ['x.npy', 'y.npy'].map((name) =>
    tf.tidy(() => {
      const all = readTensor(folder, name);
      return tf.split(all, all.shape[0] / batchSize);
    }),
  );
  const step = (batch: number) => model.trainOnBatch(x[batch], y[batch]) as Promise<number>;
  const losses = new Float32Array(checkedSteps);
  for (const i of losses.keys()) losses[i] = await step(0);
  let steps = 0;
  return {
    work: () => step(++steps % x.length),
    results: [losses],
    dispose: () => (model.dispose(), tf.dispose([x, y])),
  };
}

void serve<PublishedModel | TrainingJob>(async (folder, job) => {
  if (!(await tf.setBackend(backend))) throw new Error(`TF.js could not start its back end ${backend}`);
  return 'batchSize' in job ? training(folder, job) : inference(folder, job);
});

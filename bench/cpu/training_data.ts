// Saves the models to train, with seeded weights and data, so that every program starts from the same files.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import { TRAINING_MODELS } from '../node/training_models';
import { writeNpy } from '../npy';
import { fileOf, hasJob, type TrainingJob } from './models';
import { seededRandom } from './random';

const BATCHES = 16;
const CLASSES = 10;
const CHECKED_STEPS = 8;

async function saveModel(name: string, model: tf.LayersModel): Promise<void> {
  const save = async (artifacts: tf.io.ModelArtifacts) => {
    const { modelTopology, trainingConfig, weightSpecs = [], weightData } = artifacts;
    // The optimizer's state is left out: it is all zeros, and only its settings are needed.
    const weights = weightSpecs.filter(({ group }) => group !== 'optimizer');
    const weightsManifest = [{ paths: ['weights.bin'], weights }];
    writeFileSync(fileOf(name, 'weights.bin'), new Uint8Array(tf.io.CompositeArrayBuffer.join(weightData)));
    writeFileSync(fileOf(name, 'model.json'), JSON.stringify({ modelTopology, trainingConfig, weightsManifest }));
    return { modelArtifactsInfo: tf.io.getModelArtifactsInfoForJSON(artifacts) };
  };
  await model.save({ save }, { includeOptimizer: true });
}

function saveData(name: string, sampleShape: number[], batchSize: number): void {
  const random = seededRandom(1);
  const samples = BATCHES * batchSize;
  const labels = Array.from({ length: samples }, () => Math.floor(CLASSES * random()));
  const data = {
    x: tf.rand([samples, ...sampleShape], random),
    y: tf.oneHot(labels, CLASSES, 1, 0, 'float32'),
  };
  const write = (file: string, tensor: tf.Tensor) =>
    writeNpy(fileOf(name, file), { shape: tensor.shape, dtype: 'float32', values: tensor.dataSync() });
  for (const [side, tensor] of Object.entries(data)) {
    write(`${side}.npy`, tensor);
    write(`first_${side}.npy`, tensor.slice(0, batchSize));
  }
}

export async function saveTrainingJob(name: string): Promise<void> {
  const { batchSize, layers } = TRAINING_MODELS[name];
  const job: TrainingJob = { batchSize, checkedSteps: CHECKED_STEPS };
  if (hasJob(name, job)) return;
  rmSync(fileOf(name), { recursive: true, force: true });
  mkdirSync(fileOf(name), { recursive: true });

  tf.enableProdMode();
  const model = tf.sequential({ layers: layers(tf.layers) });
  // Biases start the same in any case.
  const seeded = (weight: tf.Tensor, seed: number) =>
    weight.rank === 1 ? weight : tf.initializers.glorotUniform({ seed: seed + 1 }).apply(weight.shape);
  model.setWeights(model.getWeights().map(seeded));
  // Keras's defaults.
  model.compile({ optimizer: tf.train.adam(1e-3, 0.9, 0.999, 1e-7), loss: 'categoricalCrossentropy' });
  await saveModel(name, model);
  saveData(name, model.inputs[0].shape.slice(1) as number[], batchSize);
  writeFileSync(fileOf(name, 'job.json'), JSON.stringify(job));
}

// One measurement, in a process of its own. Prints its result as JSON.
//
//   measure.ts PACKAGE predict MODEL_JSON [NAME=FILE.npy...]
//   measure.ts PACKAGE fit mlp|convnet|lstm
//   measure.ts PACKAGE policy BACK_END
//   measure.ts PACKAGE memory predict|fit
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Tfjs from '@tensorflow/tfjs';
import { median } from '../cpu/statistics';
import { readNpy } from '../npy';
import { policyGradient } from './policy_gradient';
import { TRAINING_MODELS } from './training_models';

const [packagePath, task, subject, ...inputFiles] = process.argv.slice(2);
const tf = createRequire(__filename)(packagePath) as typeof Tfjs;

const WARM_UP_RUNS = 20;
const MEASURE_MS = 1500;
const BATCHES = 16;

async function medianMs(work: () => unknown): Promise<number> {
  for (let i = 0; i < WARM_UP_RUNS; i++) await work();
  const times = [];
  for (const end = performance.now() + MEASURE_MS; performance.now() < end || times.length < 3;) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}

function readTensor(path: string): Tfjs.Tensor {
  const { values, shape, dtype } = readNpy(path);
  return tf.tensor(values as Float32Array, shape, dtype);
}

async function timePredict(): Promise<object> {
  const isGraph = 'node' in JSON.parse(readFileSync(subject, 'utf8')).modelTopology;
  const model = await (isGraph ? tf.loadGraphModel : tf.loadLayersModel)(`file://${subject}`);
  const named = Object.fromEntries(inputFiles.map((pair) => [pair.split('=')[0], readTensor(pair.split('=')[1])]));
  const inputs = isGraph ? named : Object.values(named);
  const predict = () => {
    const outputs = tf.tensor_util.getTensorsInContainer(model.predict(inputs as Tfjs.Tensor[]));
    for (const output of outputs) output.dataSync();
    tf.dispose(outputs);
  };
  return { median_ms: await medianMs(predict) };
}

function trainingSetup(name: string) {
  const { batchSize, layers } = TRAINING_MODELS[name];
  const model = tf.sequential({ layers: layers(tf.layers) });
  model.compile({ optimizer: 'adam', loss: 'categoricalCrossentropy' });
  const samples = BATCHES * batchSize;
  const x = tf.randomUniform([samples, ...(model.inputs[0].shape.slice(1) as number[])], 0, 1, 'float32', 1);
  const y = tf.oneHot(tf.randomUniform([samples], 0, 10, 'int32', 2), 10).toFloat();
  return { model, x, epoch: () => model.fit(x, y, { batchSize, verbose: 0 }) };
}

async function timeFit(): Promise<object> {
  const { epoch } = trainingSetup(subject);
  await epoch();
  const times = [];
  for (let i = 0; i < 5; i++) {
    const start = performance.now();
    await epoch();
    times.push((performance.now() - start) / BATCHES);
  }
  return { median_ms: median(times) };
}

async function timePolicy(): Promise<object> {
  tf.enableProdMode();
  await tf.setBackend(subject);
  return { median_ms: await medianMs(policyGradient(tf)) };
}

/** Resident megabytes after each tenth of 100,000 predictions or 10,000 training steps. */
async function watchMemory(): Promise<object> {
  const { model, x, epoch } = trainingSetup('tiny');
  const sample = x.slice(0, 1);
  const predict = async () => {
    const output = model.predict(sample) as Tfjs.Tensor;
    await output.data();
    output.dispose();
  };
  const [work, runs] = subject === 'fit' ? [epoch, 10_000 / BATCHES] : [predict, 100_000];
  const resident = [];
  for (let tenth = 0; tenth < 10; tenth++) {
    for (let i = 0; i < runs / 10; i++) await work();
    resident.push(Math.round(process.memoryUsage.rss() / 2 ** 20));
  }
  return { resident_mb: resident };
}

const TASKS: Record<string, () => Promise<object>> = {
  predict: timePredict,
  fit: timeFit,
  policy: timePolicy,
  memory: watchMemory,
};
void TASKS[task]().then((result) => console.log(JSON.stringify(result)));

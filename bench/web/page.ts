// The script of the benchmark's page.
import * as tf from '@tensorflow/tfjs';
import * as tfjsWasm from '@tensorflow/tfjs-backend-wasm';
import '@tensorflow/tfjs-backend-webgpu';
import * as weft from 'weft/browser';
import { installFetchCounter } from './fetch_counter';
import { inference, time, training, type Inference, type Values } from './workloads';

async function start(backend: string, threads: number): Promise<void> {
  tfjsWasm.setWasmPaths('/tfjs-wasm/');
  tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', threads > 1);
  tfjsWasm.setThreadsCount(threads);
  weft.setThreadsCount(threads);
  if (!(await tf.setBackend(backend))) throw new Error(`The back end '${backend}' did not start.`);
}

/** Without a budget, it runs until the plan is the one that stays. */
async function infer(url: string, task: Inference, budgetMs?: number) {
  const workload = await inference(url, task);
  const timing = budgetMs === undefined ? undefined : await time(workload, budgetMs);
  for (let run = 0; timing === undefined && run < 2; run++) await workload.run();
  workload.dispose();
  return { timing, results: workload.results };
}

/** The draws and texture fetches of a warm step on WebGL. `task` is absent for training. */
async function count(source: string, task?: Inference) {
  const counted = installFetchCounter();
  const workload = task === undefined ? training(source) : await inference(source, task);
  const steps = await workload.run();
  const { draws, fetches } = await counted(() => workload.run());
  return { draws: Math.round(draws / steps), fetches: fetches / steps };
}

/** Trains a model as its file says, and gives what it then saves. */
async function fit(url: string, x: Values[], y: Values[], options: tf.ModelFitArgs) {
  const model = await tf.loadLayersModel(url);
  const [inputs, targets] = [x, y].map((all) =>
    all.map(({ values, shape, dtype }) => tf.tensor(Array.from(values), shape, dtype)),
  );
  await model.fit(inputs, targets, { ...options, verbose: 0 });
  const artifacts = await new Promise<tf.io.ModelArtifacts>((resolve, reject) => {
    model.save(tf.io.withSaveHandlerSync((saved) => (resolve(saved), {} as tf.io.SaveResult)) as never).catch(reject);
  });
  return { ...artifacts, weightData: new Uint8Array(tf.io.CompositeArrayBuffer.join(artifacts.weightData)) };
}

const api = { start, infer, count, fit, train: (name: string, budgetMs: number) => time(training(name), budgetMs) };
export type PageApi = typeof api;
Object.assign(globalThis, { api });

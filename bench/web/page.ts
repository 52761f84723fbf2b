// The script of the benchmark's page.
import * as tf from '@tensorflow/tfjs';
import * as tfjsWasm from '@tensorflow/tfjs-backend-wasm';
import '@tensorflow/tfjs-backend-webgpu';
import * as weft from 'weft/browser';
import { inference, time, training, type Inference } from './workloads';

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

const api = { start, infer, train: (name: string, budgetMs: number) => time(training(name), budgetMs) };
export type PageApi = typeof api;
Object.assign(globalThis, { api });

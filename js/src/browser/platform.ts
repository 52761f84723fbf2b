// The module and its threads in a browser. Both are inside the script, so no bundler or server needs to know of them.
import runtime from 'emscripten-runtime';
import { binaryForThisEngine, type CompiledModule } from '../wasm/instantiate';
import type { WasmPlatform } from '../wasm/wasm_engine';
import { unpack, workerFrom } from './embedded';
import { regexFunctions } from './regex';

/** scripts/build-wasm.ts defines these. */
declare const WEFT_MODULES: string;
declare const WEFT_BASELINE_BYTES: number;
declare const WEFT_THREAD_SCRIPT: string;

const MOST_DEFAULT_THREADS = 8;
/** On larger processors, half of the logical cores are usually siblings or slow ones. */
const CORES_ALL_USED = 4;

let compiled: Promise<CompiledModule> | undefined;
let chosenThreads: number | undefined;
let started = false;

async function compile(): Promise<CompiledModule> {
  const binary = binaryForThisEngine(await unpack(WEFT_MODULES), WEFT_BASELINE_BYTES);
  return { runtime, module: await WebAssembly.compile(binary) };
}

export const loadModule = () => (compiled ??= compile());

/** Sets the threads of the back end `weft`, before it starts. A page that is not cross-origin isolated gets one. */
export function setThreadsCount(threads: number): void {
  if (!Number.isInteger(threads) || threads < 1) throw new Error(`The thread count must be 1 or more, got ${threads}.`);
  if (started) throw new Error("setThreadsCount must come before the back end 'weft' starts.");
  chosenThreads = threads;
}

/** The threads of the back end `weft`. After this call, their number cannot be changed. */
export function claimThreads(): number {
  started = true;
  const cores = navigator.hardwareConcurrency || 1;
  const usual = Math.min(MOST_DEFAULT_THREADS, Math.max(Math.min(cores, CORES_ALL_USED), cores >> 1));
  return globalThis.crossOriginIsolated ? (chosenThreads ?? usual) : 1;
}

export function browserPlatform(threads: number): WasmPlatform {
  const starts: Promise<unknown>[] = [];
  return {
    environment: {},
    functions: (heap, reply) => ({
      ...regexFunctions(heap, reply),
      cores: () => threads,
      hasWindowsPaths: () => false,
    }),
    startWorker(options) {
      const worker = workerFrom(WEFT_THREAD_SCRIPT, options);
      // The browser reports a worker that fails, and the other threads do its share.
      starts.push(
        new Promise((settle) => ['message', 'error'].forEach((event) => worker.addEventListener(event, settle))),
      );
      return worker;
    },
    awaitThreads: () => Promise.all(starts.splice(0)),
  };
}

import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { brotliDecompressSync } from 'node:zlib';
import { binaryForThisEngine, type CompiledModule, type EmscriptenRuntime } from '../../wasm/instantiate';
import type { WasmPlatform } from '../../wasm/wasm_engine';
import { nodeFunctions, type HostSettings } from './functions';

const VARIABLES = ['THREADS', 'DEBUG', 'OPTIMIZE', 'PRECISION', 'DISABLE_RULES', 'MEMORY_BUDGET', 'LIMITS'].map(
  (name) => `WEFT_${name}`,
);

// Megabytes of text, which a process on the native engine should not parse.
// eslint-disable-next-line @typescript-eslint/no-require-imports
const embedded = (): typeof import('./embedded') => require('./embedded');

let wasm: CompiledModule | undefined;

/** Emscripten sets the global `Worker`, which libraries would take for a sign of a browser. */
const tidyRuntime: EmscriptenRuntime = (options) => {
  const before = Object.getOwnPropertyDescriptor(globalThis, 'Worker');
  try {
    return embedded().runtime(options);
  } finally {
    if (before === undefined) Reflect.deleteProperty(globalThis, 'Worker');
    else Object.defineProperty(globalThis, 'Worker', before);
  }
};

function compile(): CompiledModule {
  const { modules, baselineBytes } = embedded();
  const binary = binaryForThisEngine(brotliDecompressSync(Buffer.from(modules, 'base64')), baselineBytes);
  return { runtime: tidyRuntime, module: new WebAssembly.Module(binary) };
}

export const loadModule = () => (wasm ??= compile());

export function nodePlatform(cores = availableParallelism()): WasmPlatform {
  const settings: HostSettings = { cores, taskScript: embedded().taskScript };
  return {
    environment: Object.fromEntries(VARIABLES.map((name) => [name, process.env[name]])),
    functions: (heap, reply) => nodeFunctions(heap, reply, settings),
    startWorker: (options) =>
      new Worker(`globalThis.weftSettings = ${JSON.stringify(settings)};${embedded().threadScript}`, {
        ...options,
        eval: true,
        execArgv: [],
        // One thread may open a file, and another close it.
        trackUnmanagedFds: false,
      }),
  };
}

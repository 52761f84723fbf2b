import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { adaptBinary } from '../wasm/binary';
import type { Platform } from '../wasm/system';

const ENGINE_VARIABLES = ['WEFT_THREADS', 'WEFT_DEBUG', 'WEFT_OPTIMIZE', 'WEFT_DISABLE_RULES', 'WEFT_MEMORY_BUDGET'];

export type ModuleFile = 'weft.wasm' | 'weft-onnx.wasm';

const compiled: { [file in ModuleFile]?: WebAssembly.Module } = {};

export function loadModule(file: ModuleFile = 'weft.wasm'): WebAssembly.Module {
  return (compiled[file] ??= new WebAssembly.Module(adaptBinary(readFileSync(join(__dirname, '..', file)))));
}

export const nodePlatform = (): Platform => ({
  threads: availableParallelism(),
  canBlock: true,
  environment: Object.fromEntries(ENGINE_VARIABLES.map((name) => [name, process.env[name]])),
  startThread: (workerData) => new Worker(join(__dirname, 'thread_worker.js'), { workerData, execArgv: [] }).unref(),
});

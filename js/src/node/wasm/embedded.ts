// The WebAssembly engine for Node. scripts/build-wasm.ts replaces this file with a bundle that holds all of it, so that
// it also travels inside a bundled server.
import emscriptenRuntime from 'emscripten-runtime';

declare const WEFT_MODULES: string;
declare const WEFT_BASELINE_BYTES: number;
declare const WEFT_THREAD_SCRIPT: string;
declare const WEFT_TASK_SCRIPT: string;

export const runtime: import('../../wasm/instantiate').EmscriptenRuntime = emscriptenRuntime;
/** As Brotli in base64. */
export const modules = WEFT_MODULES;
export const baselineBytes = WEFT_BASELINE_BYTES;
/** The bundles of thread_worker.ts and task_worker.ts. */
export const threadScript = WEFT_THREAD_SCRIPT;
export const taskScript = WEFT_TASK_SCRIPT;

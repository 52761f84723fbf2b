// The module and its threads in a browser. Both are inside the script, so no bundler or server needs to know of them.
import { XzReadableStream } from 'xz-decompress';
import { adaptBinary } from '../wasm/binary';
import type { Platform } from '../wasm/system';

/** scripts/build-wasm.ts defines these: the module as xz in base64, and the bundle of thread_worker.ts. */
declare const WEFT_MODULE: string;
declare const WEFT_THREAD_WORKER: string;

const MOST_DEFAULT_THREADS = 8;
/** On larger processors, half of the logical cores are usually siblings or slow ones. */
const CORES_ALL_USED = 4;

let compiled: Promise<WebAssembly.Module> | undefined;
let chosenThreads: number | undefined;
let started = false;

async function compile(): Promise<WebAssembly.Module> {
  const text = atob(WEFT_MODULE);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new XzReadableStream(new Blob([packed]).stream());
  return WebAssembly.compile(adaptBinary(new Uint8Array(await new Response(stream).arrayBuffer())));
}

export const loadModule = () => (compiled ??= compile());

/** Sets the threads of the back end `weft`, before it starts. A page that is not cross-origin isolated gets one. */
export function setThreadsCount(threads: number): void {
  if (!Number.isInteger(threads) || threads < 1) throw new Error(`The thread count must be 1 or more, got ${threads}.`);
  if (started) throw new Error("setThreadsCount must come before the back end 'weft' starts.");
  chosenThreads = threads;
}

/** The threads of the back end `weft`. Asking settles their number. */
export function claimThreads(): number {
  started = true;
  const cores = navigator.hardwareConcurrency || 1;
  const usual = Math.min(MOST_DEFAULT_THREADS, Math.max(Math.min(cores, CORES_ALL_USED), cores >> 1));
  return globalThis.crossOriginIsolated ? (chosenThreads ?? usual) : 1;
}

export function browserPlatform(threads: number): Platform {
  const starts: Promise<unknown>[] = [];
  return {
    threads,
    canBlock: false,
    environment: {},
    startThread(start) {
      const script = URL.createObjectURL(new Blob([WEFT_THREAD_WORKER], { type: 'text/javascript' }));
      const worker = new Worker(script);
      worker.postMessage(start);
      URL.revokeObjectURL(script);
      // The browser reports a worker that fails, and the other threads do its share.
      starts.push(new Promise((settle) => (worker.onmessage = worker.onerror = settle)));
    },
    awaitThreads: () => Promise.all(starts.splice(0)),
  };
}

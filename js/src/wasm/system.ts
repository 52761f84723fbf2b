// What Emscripten's C library asks of its host: a clock, more memory, an environment and threads. It has no files.
import type { Exports } from './exports';
import { PAGE_BYTES, type Heap } from './heap';

/** All that a worker needs to become one of the module's threads. */
export interface ThreadStart {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  thread: number;
  stack: [low: number, high: number];
  start: number;
  argument: number;
}

export interface Platform {
  threads: number;
  /** Browsers forbid their main thread to sleep. */
  canBlock: boolean;
  environment: Record<string, string | undefined>;
  /** Only the module for TF.js imports this. */
  fingerprint?: (bytes: Uint8Array) => bigint;
  /** Has a worker call `runThread`. */
  startThread(start: ThreadStart): void;
  /** A page's workers start only when it returns to its event loop, which a loop of `await`s would never do. */
  awaitThreads?(): Promise<unknown>;
}

/** The mangled names in `weft::io`. Loaders refer to its files and codecs, which this build leaves out. */
export const LEFT_OUT = /^_ZNK?4weft2io/;
export const INITIAL_PAGES = 256;
export const MAXIMUM_PAGES = 65536;
const THREAD_STACK_BYTES = 1 << 20;
const EAGAIN = 6;
const ENOSYS = 52;

function growMemory({ memory }: Heap, bytes: number): boolean {
  const pages = memory.buffer.byteLength / PAGE_BYTES;
  const missing = Math.ceil(bytes / PAGE_BYTES) - pages;
  for (const more of [Math.max(missing, pages >> 2), missing]) {
    try {
      memory.grow(more);
      return true;
    } catch {
      // There may still be room for the smaller step.
    }
  }
  return false;
}

function environmentImports(heap: Heap, environment: Platform['environment']): WebAssembly.ModuleImports {
  const entries = Object.entries(environment).map(([name, value]) =>
    new TextEncoder().encode(`${name}=${value ?? ''}\0`),
  );
  return {
    environ_sizes_get(count: number, bytes: number) {
      heap.setWord(count, entries.length);
      heap.setWord(
        bytes,
        entries.reduce((total, entry) => total + entry.length, 0),
      );
      return 0;
    },
    environ_get(pointers: number, text: number) {
      entries.reduce((at, entry, i) => {
        heap.setWord(pointers + 4 * i, at);
        heap.bytes(at, entry.length).set(entry);
        return at + entry.length;
      }, text);
      return 0;
    },
  };
}

/** The clock, memory and failure: what every thread needs. */
function commonImports(heap: Heap): WebAssembly.ModuleImports {
  const fail = () => {
    throw new Error("weft's WebAssembly engine has failed, and cannot be used any more.");
  };
  return {
    memory: heap.memory,
    emscripten_get_now: () => performance.timeOrigin + performance.now(),
    emscripten_date_now: Date.now,
    _emscripten_get_now_is_monotonic: () => 1,
    emscripten_resize_heap: (bytes: number) => growMemory(heap, bytes >>> 0),
    emscripten_check_blocking_allowed: () => undefined,
    abort: fail,
    exit: fail,
  };
}

/** The C library's other imports say ENOSYS: files, and the mail between threads, which the pool does not use. */
function withRefusals(module: WebAssembly.Module, known: WebAssembly.Imports): WebAssembly.Imports {
  for (const { module: from, name } of WebAssembly.Module.imports(module)) {
    (known[from] ??= {})[name] ??= () => (name.startsWith('__syscall') ? -ENOSYS : ENOSYS);
  }
  return known;
}

export function systemImports(
  module: WebAssembly.Module,
  heap: Heap,
  platform: Platform,
  instance: () => Exports,
): WebAssembly.Imports {
  const leftOut = WebAssembly.Module.imports(module).filter(({ name }) => LEFT_OUT.test(name));
  const env = {
    ...Object.fromEntries(leftOut.map(({ name }) => [name, () => instance().weft_refuse_io()])),
    ...commonImports(heap),
    _emscripten_init_main_thread_js(thread: number) {
      instance()._emscripten_thread_init(thread, 1, 1, Number(platform.canBlock), THREAD_STACK_BYTES, 0);
      instance()._emscripten_tls_init();
    },
    __pthread_create_js(thread: number, _attributes: number, start: number, argument: number) {
      const bounds = instance().malloc(8);
      try {
        instance().weft_thread_stack(thread, bounds);
        const stack: ThreadStart['stack'] = [heap.word(bounds), heap.word(bounds + 4)];
        platform.startThread({ module, memory: heap.memory, thread, stack, start, argument });
        return 0;
      } catch {
        // The pool goes on with the threads that it has.
        return EAGAIN;
      } finally {
        instance().free(bounds);
      }
    },
    getentropy(pointer: number, count: number) {
      heap.bytes(pointer, count).set(crypto.getRandomValues(new Uint8Array(count)));
      return 0;
    },
  };
  return withRefusals(module, { env, wasi_snapshot_preview1: environmentImports(heap, platform.environment) });
}

/** Does not return. The pool's threads run only kernels. */
export function runThread({ module, thread, stack: [low, high], start, argument }: ThreadStart, heap: Heap): void {
  const instance = new WebAssembly.Instance(module, withRefusals(module, { env: commonImports(heap) }));
  const wasm = instance.exports as unknown as Exports;
  wasm.emscripten_stack_set_limits(high, low);
  wasm._emscripten_stack_restore(high);
  wasm._emscripten_thread_init(thread, 0, 0, 1, 0, 0);
  wasm._emscripten_tls_init();
  wasm.weft_thread_main(start, argument);
}

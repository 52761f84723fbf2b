// Starts a module under Emscripten's runtime.
import type { HostFunctions } from './host';

type Instantiate = (imports: WebAssembly.Imports, receive: Receive) => WebAssembly.Exports;
type Receive = (instance: WebAssembly.Instance, module: WebAssembly.Module) => void;

export type EmscriptenRuntime = (options: object) => Promise<unknown>;

export interface CompiledModule {
  runtime: EmscriptenRuntime;
  module: WebAssembly.Module;
}

export interface InstanceOptions {
  memory: WebAssembly.Memory;
  host: HostFunctions;
  environment: Record<string, string | undefined>;
  /** Makes a worker that runs the runtime as one of the module's threads. The runtime's options are to be passed on. */
  startWorker?(options: object): object;
}

const INITIAL_PAGES = 256;
export const PAGES_IN_4_GIB = 65536;

/** A module of one function, which runs `f32x4.relaxed_madd` on its argument. */
const RELAXED_PROBE = Uint8Array.from([
  ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  ...[1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b],
  ...[3, 2, 1, 0],
  ...[10, 13, 1, 11, 0, 0x20, 0, 0x20, 0, 0x20, 0, 0xfd, 0x85, 2, 0x0b],
]);

/** A package has a module for plain SIMD and one for relaxed SIMD, packed together since little differs. */
export function binaryForThisEngine<Bytes extends Uint8Array>(both: Bytes, baselineBytes: number): Bytes {
  return (
    WebAssembly.validate(RELAXED_PROBE) ? both.subarray(baselineBytes) : both.subarray(0, baselineBytes)
  ) as Bytes;
}

/**
 * The memory is shared even where there is one thread, which lets one module serve both cases. Every browser allows
 * that. A phone may refuse to set aside the addresses for all of it, so a smaller maximum is tried next.
 */
export function createMemory(maximum = PAGES_IN_4_GIB): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared: true });
  } catch (error) {
    if (maximum <= PAGES_IN_4_GIB / 16) throw error;
    return createMemory(maximum / 4);
  }
}

function startRuntime(
  runtime: EmscriptenRuntime,
  instanceOptions: InstanceOptions,
  instantiateWasm: Instantiate,
): Promise<unknown> {
  const { memory, host, environment, startWorker } = instanceOptions;
  return runtime({
    instantiateWasm,
    wasmMemory: memory,
    createHost: () => host,
    Worker: function (_script: string, options: object) {
      return startWorker?.(options);
    },
    preRun: [({ ENV }: { ENV: object }) => Object.assign(ENV, environment)],
    // Nothing is printed, since an abort also throws the same message.
    printErr: () => undefined,
  });
}

export function instantiate(
  { runtime, module }: CompiledModule,
  instanceOptions: InstanceOptions,
): WebAssembly.Exports {
  let instance: WebAssembly.Instance | undefined;
  let failure: unknown;
  startRuntime(runtime, instanceOptions, (imports, receive) => {
    try {
      receive((instance = new WebAssembly.Instance(module, imports)), module);
    } catch (error) {
      failure = error;
    }
    return instance?.exports ?? {};
  }).catch(() => undefined /* What rejects this has also been thrown. */);
  if (instance === undefined) throw failure;
  return instance.exports;
}

/** For browsers, which refuse to instantiate a large module synchronously on their main thread. */
export function instantiateAsync(
  { runtime, module }: CompiledModule,
  instanceOptions: InstanceOptions,
): Promise<WebAssembly.Exports> {
  return new Promise((resolve, reject) => {
    startRuntime(runtime, instanceOptions, (imports, receive) => {
      WebAssembly.instantiate(module, imports)
        .then((instance) => {
          receive(instance, module);
          resolve(instance.exports);
        })
        .catch(reject);
      return {};
    }).catch(reject);
  });
}

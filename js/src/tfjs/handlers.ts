// TF.js's own handlers. Its `loadLayersModel` cannot be replaced, and it refuses a second handler for a URL.
import { io } from '@tensorflow/tfjs';
import { isFirst, override } from './patch';

type Artifacts = io.ModelArtifacts;
type Loader = { load(): Promise<Artifacts> | Artifacts };

/** The URL of a request that has no options of the program's. */
export function plainUrlOf(handler: object): string | undefined {
  const { path, requestInit, weightPathPrefix, weightUrlConverter } = handler as Record<string, unknown>;
  const isPlain = Object.keys(requestInit ?? {}).length === 0 && !weightPathPrefix && !weightUrlConverter;
  return isPlain && typeof path === 'string' ? path : undefined;
}

/** The first file of a handler of HTTP or of a page's files. */
export function sourceOf(handler: object): { name: string; read(): Promise<ArrayBuffer> } | undefined {
  const { jsonFile, path, requestInit, fetch } = handler as {
    jsonFile?: File;
    path?: unknown;
    requestInit?: RequestInit;
    fetch: typeof globalThis.fetch;
  };
  if (jsonFile !== undefined) return { name: jsonFile.name, read: () => jsonFile.arrayBuffer() };
  if (typeof path !== 'string') return undefined;
  async function read() {
    const response = await fetch(path as string, requestInit);
    if (!response.ok) throw new Error(`Request to ${path} failed with status code ${response.status}.`);
    return response.arrayBuffer();
  }
  // The name goes into errors, and a query may hold a token. Any base serves, since nothing is fetched from the result.
  return { name: new URL(path, 'file:///').pathname, read };
}

/** `adapt` sees what each handler of the kind of `examples` loads. `instead` may load in its place. */
export function adaptLoads(
  examples: object[],
  adapt: (artifacts: Artifacts) => Artifacts | Promise<Artifacts>,
  instead?: (handler: object) => Promise<Artifacts> | undefined,
): void {
  for (const prototype of examples.map((example) => Object.getPrototypeOf(example) as Loader)) {
    if (!isFirst(prototype, 'load')) continue;
    override(prototype, 'load', async function (load) {
      return adapt(await (instead?.(this) ?? load.call(this)));
    });
  }
}

/** `adaptLoads` for `fromMemory`, whose inner handler loads synchronously. */
export function adaptLoadsFromMemory(adapt: (artifacts: Artifacts) => Artifacts | Promise<Artifacts>): void {
  const prototype = Object.getPrototypeOf(io.fromMemorySync({ modelTopology: {} })) as Loader;
  if (!isFirst(prototype, 'load')) return;
  override(prototype, 'load', function (load) {
    return adapt(load.call(this) as Artifacts);
  });
}

/** A handler for each of the browser's stores that this page or worker may use. */
export function storeHandlers(): object[] {
  return ['indexeddb://model', 'localstorage://model'].flatMap((url) => {
    try {
      return io.getLoadHandlers(url);
    } catch {
      // TF.js throws the same to a program that asks for this store.
      return [];
    }
  });
}

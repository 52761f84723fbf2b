import type { InferenceSession, InferenceSessionHandler, SessionHandler } from 'onnxruntime-common';
import type { NativeObject } from '../engine/native_object';
import { fromBytes, isHoldable, toBytes, typeCode } from './element_types';
import { checkRunOptions } from './options';
import type { OnnxPlatform } from './platform';
import type { EngineTensor, Services } from './services';
import { bytesOf, copyInto, isLarge, toEngineTensor, toTensor } from './tensors';

type Metadata = InferenceSession.ValueMetadata;
type Options = InferenceSession.SessionOptions;
type ExternalFile = NonNullable<Options['externalData']>[number];

const releaseAll = (tensors: readonly EngineTensor[]) => tensors.forEach(({ object }) => object.release());

function takeJson<T>(services: Services, held: EngineTensor): T {
  const [text] = fromBytes(held.type, services.read(held)) as string[];
  held.object.release();
  return JSON.parse(text) as T;
}

async function readExternal(platform: OnnxPlatform, file: ExternalFile): Promise<{ path: string; bytes: Uint8Array }> {
  const { path, data } = typeof file === 'string' ? { path: file, data: file } : file;
  if (typeof data === 'string') return { path, bytes: await platform.read(data) };
  if (data instanceof Blob) return { path, bytes: new Uint8Array(await data.arrayBuffer()) };
  if (typeof path !== 'string' || typeof data?.byteLength !== 'number') {
    throw new TypeError('Each entry of externalData must be a path, or have a `path` and its `data`.');
  }
  if (!ArrayBuffer.isView(data)) return { path, bytes: new Uint8Array(data) };
  return { path, bytes: new Uint8Array(data.buffer, data.byteOffset, data.byteLength) };
}

/** What the garbage collector has been told that each engine holds. */
const reportedBytes = new WeakMap<Services, number>();

/** A report takes as long as a small layer, so runs make one only after this many bytes of results. */
const bytesBetweenReports = (services: Services) => Math.max(4 << 20, (reportedBytes.get(services) ?? 0) / 4);

/**
 * Tells the garbage collector what the engine holds. It sees only small handles, and would let unread results pile up.
 */
function reportMemory(services: Services): void {
  if (services.engine.adjustExternalMemory === undefined) return;
  const { storedBytes } = takeJson<{ storedBytes: number }>(services, services.call('DescribeEngine')[0]);
  services.engine.adjustExternalMemory(storedBytes - (reportedBytes.get(services) ?? 0));
  reportedBytes.set(services, storedBytes);
}

/** A loaded model, behind onnxruntime-common's `InferenceSession`. */
export class Session implements InferenceSessionHandler {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  private released = false;
  private unreportedBytes = 0;
  private lastWanted?: { names: readonly string[]; held: EngineTensor };

  private constructor(
    private readonly services: Services,
    private readonly model: NativeObject,
    readonly inputMetadata: readonly Metadata[],
    readonly outputMetadata: readonly Metadata[],
    private readonly locations: Options['preferredOutputLocation'],
  ) {
    this.inputNames = inputMetadata.map(({ name }) => name);
    this.outputNames = outputMetadata.map(({ name }) => name);
  }

  static async open(platform: OnnxPlatform, services: Services, source: string | Uint8Array, options: Options) {
    const files = options.externalData ?? [];
    const inPlace =
      typeof source === 'string' && platform.opensFiles && files.every((file) => typeof file === 'string');
    const external = inPlace ? [] : await Promise.all(files.map((file) => readExternal(platform, file)));
    const model = typeof source === 'string' && !inPlace ? await platform.read(source) : source;
    const copies: EngineTensor[] = [];
    const carry = (bytes: Uint8Array) => {
      copies.push(services.write(typeCode('uint8'), [bytes.length], bytes));
      return copies[copies.length - 1];
    };
    let opening;
    try {
      const externalNames = services.write(
        typeCode('string'),
        [external.length],
        toBytes(external.map(({ path }) => path)),
      );
      copies.push(externalNames);
      opening = services.callAsync('OpenOnnx', {
        ...(typeof model === 'string' ? { path: model } : { bytes: [carry(model)] }),
        externalNames: [externalNames],
        externalData: external.map(({ bytes }) => carry(bytes)),
      });
    } finally {
      releaseAll(copies);
    }
    const [{ object }, description] = await opening;
    const { inputs, outputs } = takeJson<Record<string, Metadata[]>>(services, description);
    reportMemory(services);
    const sizes = new Map<unknown, number>(Object.entries(options.freeDimensionOverrides ?? {}));
    const fixSizes = (value: Metadata): Metadata =>
      value.isTensor ? { ...value, shape: value.shape.map((dim) => sizes.get(dim) ?? dim) } : value;
    return new Session(services, object, inputs.map(fixSizes), outputs.map(fixSizes), options.preferredOutputLocation);
  }

  async run(
    feeds: SessionHandler.FeedsType,
    fetches: SessionHandler.FetchesType,
    options: InferenceSession.RunOptions,
  ): Promise<SessionHandler.ReturnType> {
    if (this.released) throw new Error('The session has been released.');
    checkRunOptions(options);
    const { services } = this;
    const wanted = Object.keys(fetches);
    for (const output of this.outputMetadata) {
      if (Object.hasOwn(fetches, output.name) && !(output.isTensor && isHoldable(output.type))) {
        const kind = output.isTensor ? `of the type ${output.type}` : 'no tensor';
        throw new Error(`The output '${output.name}' is ${kind}, which JavaScript cannot hold. Fetch only the others.`);
      }
    }
    const results = await this.queue(feeds, wanted);
    try {
      if (services.engine.fetch !== undefined) {
        const needed = results.filter((held, i) => !(isLarge(held) && this.staysOnDevice(wanted[i])));
        await Promise.all(needed.map(({ object }) => services.engine.fetch?.(object.handle)));
      }
      const tensors = results.map((held) => toTensor(services, held));
      for (const held of results) this.unreportedBytes += bytesOf(held);
      if (this.unreportedBytes >= bytesBetweenReports(services)) {
        this.unreportedBytes = 0;
        reportMemory(services);
      }
      return Object.fromEntries(
        wanted.map((name, i) => [name, fetches[name] ? copyInto(fetches[name], name, tensors[i]) : tensors[i]]),
      );
    } catch (error) {
      releaseAll(results);
      throw error;
    }
  }

  /** The runs that have begun still finish. */
  async dispose(): Promise<void> {
    if (this.released) throw new Error('The session has been released.');
    this.released = true;
    this.model.release();
    this.lastWanted?.held.object.release();
    reportMemory(this.services);
  }

  // As in onnxruntime-node, these do nothing without `enableProfiling`, which is refused.
  startProfiling(): void {}
  endProfiling(): void {}

  private staysOnDevice(name: string): boolean {
    return (typeof this.locations === 'object' ? this.locations?.[name] : this.locations) === 'gpu-buffer';
  }

  /** The outputs' names as a tensor. The last one is kept, since most programs fetch the same outputs on each run. */
  private heldNames(wanted: readonly string[]): EngineTensor {
    const last = this.lastWanted;
    if (last?.names.length === wanted.length && last.names.every((name, i) => name === wanted[i])) return last.held;
    const held = this.services.write(typeCode('string'), [wanted.length], toBytes([...wanted]));
    last?.held.object.release();
    this.lastWanted = { names: wanted, held };
    return held;
  }

  /** Takes the inputs' values now, so the caller may reuse its arrays at once. Other names in `feeds` are ignored. */
  private queue(feeds: SessionHandler.FeedsType, wanted: readonly string[]): Promise<EngineTensor[]> {
    const { services, model } = this;
    const copies: EngineTensor[] = [];
    try {
      const inputs = this.inputNames.map((name) => toEngineTensor(services, name, feeds[name], copies));
      return services.callAsync('RunOnnx', { model, inputs, outputNames: [this.heldNames(wanted)] });
    } finally {
      releaseAll(copies);
    }
  }
}

import type { Engine } from '../engine/engine';
import type { DeviceClient, GpuCounts } from '../webgpu/device';
import { hasRelaxedSimd } from './binary';
import type { Exports } from './exports';
import { Heap } from './heap';
import { gpuImports, Reply, stringImports } from './imports';
import { INITIAL_PAGES, MAXIMUM_PAGES, systemImports, type Platform } from './system';

/** Offsets in the frame, where calls have their structs and results. */
const WORDS = 0;
const BYTES = 8;
const RESULT = 16;
const TICKET = 24;
const FRAME_BYTES = 32;
/** A phone may refuse to set aside the addresses for all 4 GiB. */
const PAGE_LIMITS = [MAXIMUM_PAGES, MAXIMUM_PAGES / 4, MAXIMUM_PAGES / 16];

/** Shared even where there is one thread, which lets one module serve both cases. Every browser allows that. */
function createMemory([maximum, ...smaller]: number[]): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared: true });
  } catch (error) {
    if (smaller.length === 0) throw error;
    return createMemory(smaller);
  }
}

/** An instance of the WebAssembly module. With a device, its plans run there. */
export class WasmEngine implements Engine {
  readonly fetch?: (handle: number) => Promise<void>;
  readonly gpuCounts: GpuCounts = { submissions: 0, dispatches: 0 };
  private readonly heap = new Heap(createMemory(PAGE_LIMITS));
  private readonly fetched = new Map<number, Uint8Array>();
  private readonly imports: WebAssembly.Imports;
  private exports!: Exports;
  private context = 0;
  private frame = 0;
  private words = 0;
  private capacity = 0;

  static start(module: WebAssembly.Module, platform: Platform, device?: DeviceClient): WasmEngine {
    const engine = new WasmEngine(module, platform, device);
    return engine.initialize(new WebAssembly.Instance(module, engine.imports));
  }

  /** Browsers refuse `start` on their main thread. */
  static async startAsync(module: WebAssembly.Module, platform: Platform, device?: DeviceClient): Promise<WasmEngine> {
    const engine = new WasmEngine(module, platform, device);
    return engine.initialize(await WebAssembly.instantiate(module, engine.imports));
  }

  private constructor(
    module: WebAssembly.Module,
    private readonly platform: Platform,
    private readonly device: DeviceClient | undefined,
  ) {
    const { heap } = this;
    const reply = new Reply();
    const environment = { ...platform.environment, ...(hasRelaxedSimd() ? {} : { WEFT_SIMD: 'baseline' }) };
    this.imports = systemImports(module, heap, { ...platform, environment }, () => this.exports);
    this.imports.host = {
      ...reply.imports(heap),
      ...stringImports(heap, reply, platform),
      threads: () => platform.threads,
    };
    if (device === undefined) return;
    this.imports.gpu = gpuImports(heap, reply, device, this.fetched, this.gpuCounts);
    this.fetch = (handle) => this.download(device, handle);
  }

  table(): string {
    return this.heap.cString(this.exports.weft_table());
  }

  call(row: number, words: Float64Array, length: number): number | Float64Array {
    const { frame, heap } = this;
    this.check(this.exports.weft_call(this.context, row, this.putWords(words, length), frame + RESULT));
    const count = heap.word(frame + RESULT + 4);
    if (count > words.length) return this.takeWords(frame + RESULT);
    const results = heap.word(frame + RESULT);
    const doubles = heap.doubles(results, count);
    for (let i = 0, at = results >>> 3; i < count; i++) words[i] = doubles[at++];
    return count;
  }

  write(type: number, shape: Float64Array, rank: number, elements: Float32Array | Int32Array | Uint8Array): number {
    const { frame, heap } = this;
    const { buffer, byteOffset, byteLength } = elements;
    const data = this.allocate(byteLength);
    try {
      heap.bytes(data, byteLength).set(new Uint8Array(buffer, byteOffset, byteLength));
      heap.setWord(frame + BYTES, data);
      heap.setWord(frame + BYTES + 4, byteLength);
      this.check(
        this.exports.weft_write(this.context, type, this.putWords(shape, rank), frame + BYTES, frame + RESULT),
      );
      return heap.word(frame + RESULT);
    } finally {
      this.exports.free(data);
    }
  }

  read(handle: number): ArrayBuffer {
    const { frame, heap } = this;
    this.check(this.exports.weft_read(this.context, handle, frame + RESULT));
    return heap.copy(heap.word(frame + RESULT), heap.word(frame + RESULT + 4)).buffer;
  }

  release(handle: number): void {
    this.check(this.exports.weft_release(this.context, handle));
  }

  flush(): number {
    this.check(this.exports.weft_flush(this.context, this.frame + TICKET));
    return this.ticket();
  }

  callLater(row: number, words: Float64Array, length: number): Float64Array {
    const { frame } = this;
    this.check(
      this.exports.weft_call_later(this.context, row, this.putWords(words, length), frame + RESULT, frame + TICKET),
    );
    return Float64Array.of(this.heap.word(frame + RESULT), this.ticket());
  }

  drain(ticket: number): void {
    this.exports.weft_drain(this.context, ticket);
  }

  async drainAsync(ticket: number): Promise<void> {
    this.drain(ticket);
    await this.platform.awaitThreads?.();
  }

  private initialize(instance: WebAssembly.Instance): this {
    this.exports = instance.exports as unknown as Exports;
    this.exports.__wasm_call_ctors();
    this.context = this.exports.weft_create();
    this.frame = this.allocate(FRAME_BYTES);
    if (this.device) this.exports.weft_attach_gpu(this.device.limits.bufferBytes, this.device.limits.storageBuffers);
    return this;
  }

  private async download(device: DeviceClient, handle: number): Promise<void> {
    const buffer = this.exports.weft_locate(this.context, handle, this.frame + RESULT);
    if (buffer === 0) return;
    this.fetched.set(buffer, await device.read(buffer, this.heap.word(this.frame + RESULT)));
    try {
      this.check(this.exports.weft_read(this.context, handle, this.frame + RESULT));
    } finally {
      this.fetched.delete(buffer);
    }
  }

  private check(status: number): void {
    if (status !== 0) throw new Error(this.heap.cString(this.exports.weft_error(this.context)));
  }

  private allocate(bytes: number): number {
    const pointer = bytes < 2 ** 32 ? this.exports.malloc(bytes) : 0;
    if (pointer === 0) throw new Error(`out of memory: WebAssembly has no room for ${bytes} more bytes`);
    return pointer;
  }

  private ticket(): number {
    return this.heap.doubles(this.frame + TICKET, 1)[(this.frame + TICKET) >>> 3];
  }

  /** Fills in a `weft_words`, and gives its address. */
  private putWords(words: Float64Array, length: number): number {
    const struct = this.frame + WORDS;
    if (length > this.capacity) {
      const larger = this.allocate(16 * length);
      this.exports.free(this.words);
      [this.words, this.capacity] = [larger, 2 * length];
    }
    const doubles = this.heap.doubles(this.words, length);
    for (let i = 0, at = this.words >>> 3; i < length; i++) doubles[at++] = words[i];
    this.heap.setWord(struct, this.words);
    this.heap.setWord(struct + 4, length);
    return struct;
  }

  private takeWords(struct: number): Float64Array {
    return new Float64Array(this.heap.copy(this.heap.word(struct), 8 * this.heap.word(struct + 4)).buffer);
  }
}

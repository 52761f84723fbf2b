import type { Engine } from '../engine/engine';
import type { Exports } from './exports';
import type { GpuHost } from './gpu_host';
import { GpuTransfers } from './gpu_transfers';
import { Heap } from './heap';
import { Reply, type HostFunctions } from './host';
import { createMemory, instantiate, instantiateAsync, type CompiledModule, type InstanceOptions } from './instantiate';

/** What differs between Node and a page. */
export interface WasmPlatform extends Pick<InstanceOptions, 'environment' | 'startWorker'> {
  functions(heap: Heap, reply: Reply): HostFunctions;
  /** A page's workers start only when it returns to its event loop, which a loop of `await`s would never do. */
  awaitThreads?(): Promise<unknown>;
  /** The functions that have been split from the module, if any. */
  loadKerasLayers?(): Promise<WebAssembly.Module>;
}

/** Offsets in the frame, where calls have their structs and results. */
const WORDS = 0;
const BYTES = 8;
const RESULT = 16;
const TICKET = 24;
const FRAME_BYTES = 32;
const BALLAST_BYTES = 4 << 20;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** An instance of the WebAssembly module. With a device, its plans run there. */
export class WasmEngine implements Engine {
  fetch?: (handle: number) => Promise<void>;
  loadKerasLayers?: () => Promise<void>;
  /** Only with a device. */
  transfers?: GpuTransfers;
  private readonly heap = new Heap(createMemory());
  private readonly instanceOptions: InstanceOptions;
  /** What resolves each asynchronous drain, by the token that the module answers with. */
  private readonly drains = new Map<number, () => void>();
  private drainsSoFar = 0;
  private readonly ballast: ArrayBuffer[] = [];
  private externalBytes = 0;
  private exports!: Exports;
  private context = 0;
  private frame = 0;
  private words = 0;
  private capacity = 0;

  static start(wasm: CompiledModule, platform: WasmPlatform): WasmEngine {
    const engine = new WasmEngine(platform, undefined);
    return engine.initialize(instantiate(wasm, engine.instanceOptions));
  }

  static async startAsync(wasm: CompiledModule, platform: WasmPlatform, device?: GpuHost): Promise<WasmEngine> {
    const engine = new WasmEngine(platform, device);
    return engine.initialize(await instantiateAsync(wasm, engine.instanceOptions));
  }

  private constructor(
    private readonly platform: WasmPlatform,
    private readonly device: GpuHost | undefined,
  ) {
    const { heap } = this;
    const reply = new Reply(heap);
    const host = {
      ...reply.functions(),
      ...platform.functions(heap, reply),
      ...device?.functions(heap),
      readBuffer: (buffer: number, data: number, size: number) =>
        reply.attempt(() => device && heap.bytes(data, size).set(device.readSync(buffer, size))),
      finishDrain: (token: number) => this.drains.get(token)?.(),
    };
    this.instanceOptions = { ...platform, memory: heap.memory, host };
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

  /** Keeps buffers of that size for the garbage collector to count. They take no memory, as nothing touches them. */
  adjustExternalMemory(change: number): void {
    this.externalBytes += change;
    while (this.ballast.length * BALLAST_BYTES < this.externalBytes) this.ballast.push(new ArrayBuffer(BALLAST_BYTES));
    this.ballast.length = Math.ceil(Math.max(0, this.externalBytes) / BALLAST_BYTES);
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
    const token = (this.drainsSoFar = (this.drainsSoFar + 1) | 0);
    if (this.transfers !== undefined) {
      // If the device is lost, the jobs meet that below, and keep the failure for those who read their results.
      await this.transfers.drain(ticket).catch(() => undefined);
    } else if (this.exports.weft_drain_later?.(this.context, ticket, token)) {
      // Nothing else keeps the process alive until the answer comes.
      const timer = setTimeout(() => undefined, LONGEST_TIMER_MS);
      await new Promise<void>((resolve) => this.drains.set(token, resolve));
      this.drains.delete(token);
      clearTimeout(timer);
    }
    this.drain(ticket);
    await this.platform.awaitThreads?.();
  }

  private initialize(exports: WebAssembly.Exports): this {
    this.exports = exports as unknown as Exports;
    this.context = this.exports.weft_create();
    this.frame = this.allocate(FRAME_BYTES);
    if (this.device !== undefined) this.attach(this.device);
    const { loadKerasLayers } = this.platform;
    if (loadKerasLayers === undefined) return this;
    this.loadKerasLayers = async () => {
      // Instantiating the second module puts its functions into the first one's table.
      await WebAssembly.instantiate(await loadKerasLayers(), { primary: exports });
      this.loadKerasLayers = undefined;
    };
    return this;
  }

  private attach(device: GpuHost): void {
    const { exports, heap, context } = this;
    device.attach(exports);
    const instance = { exports, heap, context, results: this.frame + RESULT, check: this.check.bind(this) };
    const transfers = (this.transfers = new GpuTransfers(instance, device));
    this.fetch = (handle) => transfers.fetch(handle);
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

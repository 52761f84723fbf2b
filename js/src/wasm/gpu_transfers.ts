// The other side of src/wasm/gpu_waits.cpp and gpu_buffers.cpp.
import type { Exports } from './exports';
import type { GpuHost } from './gpu_host';
import type { Heap } from './heap';

export interface ModuleInstance {
  exports: Exports;
  heap: Heap;
  context: number;
  /** The address of two words. */
  results: number;
  check(status: number): void;
}

export class GpuTransfers {
  constructor(
    private readonly instance: ModuleInstance,
    private readonly device: GpuHost,
  ) {}

  /** Runs the jobs up to a ticket, and awaits what they need from the device. */
  drain(ticket: number): Promise<void> {
    const { exports, context, results } = this.instance;
    return this.retryUntilDone((wait) => exports.weft_try_drain(context, wait, ticket, results));
  }

  /** Computes a tensor and brings it to the host. */
  fetch(handle: number): Promise<void> {
    const { exports, context, results } = this.instance;
    return this.retryUntilDone((wait) => exports.weft_try_fetch(context, wait, handle, results));
  }

  /** Computes a tensor, and gives its buffer. */
  locate(handle: number): number {
    const { exports, context, results } = this.instance;
    return this.resultsOf(exports.weft_locate(context, handle, results))[0];
  }

  /** Makes a flat tensor, whose buffer the caller fills. */
  create(type: number, elements: number): [handle: number, buffer: number] {
    const { exports, context, results } = this.instance;
    return this.resultsOf(exports.weft_create_on_gpu(context, type, elements, results));
  }

  private resultsOf(status: number): [number, number] {
    const { heap, results, check } = this.instance;
    check(status);
    return [heap.word(results), heap.word(results + 4)];
  }

  /** An attempt either finishes, or names the buffer that the next one needs. */
  private async retryUntilDone(attempt: (wait: number) => number): Promise<void> {
    const { exports, heap, context, results } = this.instance;
    const [wait] = this.resultsOf(exports.weft_begin_wait(context, results));
    try {
      for (;;) {
        const [buffer, size] = this.resultsOf(attempt(wait));
        if (buffer === 0) return;
        const bytes = await this.device.read(buffer, size);
        const [place] = this.resultsOf(exports.weft_expect_bytes(context, wait, results));
        heap.bytes(place, size).set(bytes);
      }
    } finally {
      exports.weft_end_wait(wait);
    }
  }
}

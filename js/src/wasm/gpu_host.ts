import type { Exports } from './exports';
import type { Heap } from './heap';
import type { HostFunctions } from './host';

export interface GpuCounts {
  submissions: number;
  /** On WebGL, these are draws. */
  dispatches: number;
}

/** A GPU as the module sees it: the other side of src/wasm/host_device.h. */
export interface GpuHost {
  readonly counts: GpuCounts;
  /** Gives the module its back end. */
  attach(exports: Exports): void;
  /** These never throw. A failure is reported by the reads that follow. */
  functions(heap: Heap): HostFunctions;
  read(buffer: number, size: number): Promise<Uint8Array>;
  /** Exact, or it throws. */
  readSync(buffer: number, size: number): Uint8Array;
}

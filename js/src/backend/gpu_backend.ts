import { util, type DataType, type Tensor, type TensorInfo } from '@tensorflow/tfjs-core';
import { DTYPES } from '../engine/elements';
import { makeTensor, shapeOfData } from '../tfjs/engine';
import type { GpuCounts, GpuHost } from '../wasm/gpu_host';
import type { GpuTransfers } from '../wasm/gpu_transfers';
import type { WasmEngine } from '../wasm/wasm_engine';
import { WeftBackend } from './backend';

/** A tensor, and the engine's buffer that has its elements as words. An empty one has none. */
export interface OnDevice extends TensorInfo {
  size: number;
  buffer: number | undefined;
}

/** A back end with an engine of its own, which plans in WebAssembly and computes on the device. */
export abstract class GpuBackend extends WeftBackend {
  private readonly transfers: GpuTransfers;

  /** @internal */
  protected constructor(
    planner: WasmEngine,
    private readonly host: GpuHost,
    name: 'webgpu' | 'webgl',
    /** The GPU's name. */
    override readonly adapter: string,
  ) {
    super(planner);
    this.transfers = planner.transfers as GpuTransfers;
    this.invoke('SetDevice', { name });
  }

  /** What has been sent to the device so far. */
  override get counts(): Readonly<GpuCounts> {
    return { ...this.host.counts };
  }

  /** @internal Computes a tensor without reading it. */
  protected locate(dataId: object, shape = shapeOfData(dataId)): OnDevice {
    const data = this.calls.dataOf(dataId);
    const { dtype } = data;
    if (dtype === 'complex64' || dtype === 'string') throw new Error(`dataToGPU does not take ${dtype}.`);
    if (data.pending) this.scheduler.prepareRead();
    const size = util.sizeFromShape(shape);
    return { dataId, shape, dtype, size, buffer: size > 0 ? this.transfers.locate(data.handle) : undefined };
  }

  /** @internal Another tensor with the same value, whose disposal calls `destroy`. */
  protected copyWithCleanup(x: TensorInfo, destroy: () => void): Tensor {
    const [copy] = this.invoke('Share', {}, { x }).tensors;
    this.calls.dataOf(copy.dataId).watchers = new Set([destroy]);
    return makeTensor(copy, this);
  }

  /** @internal A new tensor, whose buffer `fill` writes. */
  protected filled(shape: number[], dtype: DataType, fill: (buffer: number) => void): TensorInfo {
    const size = util.sizeFromShape(shape);
    if (size === 0)
      return { dataId: this.write(new (dtype === 'int32' ? Int32Array : Float32Array)(), shape, dtype), shape, dtype };
    const [handle, buffer] = this.transfers.create(DTYPES.indexOf(dtype), size);
    const dataId = this.storage.adopt(handle, dtype, false);
    try {
      fill(buffer);
    } catch (error) {
      this.disposeData(dataId);
      throw error;
    }
    return { dataId, shape, dtype };
  }
}

// Only `weft-webgpu` and `weft-webgl` have these.
declare module '@tensorflow/tfjs-core/dist/backends/backend' {
  interface KernelBackend {
    readonly adapter: string;
    readonly counts: Readonly<GpuCounts>;
  }
}

import { util, type DataType, type GPUData, type Tensor, type WebGLData, type WebGPUData } from '@tensorflow/tfjs-core';
import { WeftBackend } from '../backend/backend';
import { DTYPES } from '../engine/elements';
import { makeTensor, shapeOfData } from '../tfjs/engine';
import type { GpuTransfers } from '../wasm/gpu_transfers';
import type { Program } from '../wasm/instantiate';
import { WasmEngine, type Platform } from '../wasm/wasm_engine';
import type { DeviceClient, GpuCounts, LocalDevice } from './device';

export const WEBGPU_BACKEND_NAME = 'weft-webgpu';

/** Even for a bool. */
const ELEMENT_BYTES = 4;

/** An engine of its own, which plans in WebAssembly and computes on the device. */
export class WebGpuBackend extends WeftBackend {
  /** The GPU, in words. */
  override readonly adapter: string;
  private readonly transfers: GpuTransfers;

  /** @internal */
  static async start(program: Program, platform: Platform, device: DeviceClient): Promise<WebGpuBackend> {
    return new WebGpuBackend(await WasmEngine.startAsync(program, platform, device), device);
  }

  private constructor(
    private readonly planner: WasmEngine,
    private readonly client: DeviceClient,
  ) {
    super(planner);
    this.adapter = client.adapter;
    this.transfers = planner.transfers as GpuTransfers;
    this.invoke('SetDevice', { name: 'webgpu' });
  }

  /** What has been sent to the device so far. */
  override get counts(): Readonly<GpuCounts> {
    return { ...this.planner.gpuCounts };
  }

  /** For the program's own buffers and shaders. Undefined under Node, where it lives on another thread. */
  override get device(): GPUDevice | undefined {
    return this.client.local?.device;
  }

  /** Sets the arithmetic of products and convolutions, and gives the one that the adapter has. */
  override setPrecision(precision: 'float32' | 'float16'): 'float32' | 'float16' {
    if (precision !== 'float32' && precision !== 'float16') {
      throw new Error(`setPrecision: WebGPU has float32 and float16, and not ${precision}.`);
    }
    this.scheduler.settle();
    this.invoke('SetPrecision', { name: precision });
    return this.client.limits.float16 ? precision : 'float32';
  }

  /** A copy, which is destroyed with `tensorRef`. */
  override readToGPU(dataId: object): GPUData {
    const local = this.localDevice('dataToGPU');
    const data = this.calls.dataOf(dataId);
    const { dtype } = data;
    if (dtype === 'complex64' || dtype === 'string') throw new Error(`dataToGPU: a GPUBuffer cannot hold ${dtype}.`);
    if (data.pending) this.scheduler.prepareRead();
    const shape = shapeOfData(dataId);
    const size = util.sizeFromShape(shape) * ELEMENT_BYTES;
    const source = size > 0 ? this.transfers.locate(data.handle) : undefined;
    const { STORAGE, VERTEX, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const buffer = local.device.createBuffer({ size, usage: STORAGE | VERTEX | COPY_SRC | COPY_DST });
    if (source !== undefined) local.copyNow(source, buffer, size);
    const [copy] = this.invoke('Share', {}, { x: { dataId, shape, dtype } }).tensors;
    this.calls.dataOf(copy.dataId).watchers = new Set([() => buffer.destroy()]);
    return { tensorRef: makeTensor(copy, this), buffer };
  }

  /** Tensors never change, so this takes the value that the buffer has now, even with `zeroCopy`. */
  override createTensorFromGPUData(values: WebGLData | WebGPUData, shape: number[], dtype: DataType): Tensor {
    const local = this.localDevice('A tensor from a GPUBuffer');
    if (!('buffer' in values)) throw new Error('weft-webgpu makes tensors from a GPUBuffer, and not from a texture.');
    if (dtype !== 'float32' && dtype !== 'int32') throw new Error(`A GPUBuffer holds float32 or int32, not ${dtype}.`);
    const { buffer } = values;
    util.assertNonNegativeIntegerDimensions(shape);
    const size = util.sizeFromShape(shape) * ELEMENT_BYTES;
    if (buffer.size < size) throw new Error(`GPUBuffer size(${buffer.size}) is smaller than tensor size(${size})!`);
    if ((buffer.usage & GPUBufferUsage.COPY_SRC) === 0 || buffer.mapState !== 'unmapped') {
      throw new Error('The GPUBuffer of a tensor must have GPUBufferUsage.COPY_SRC, and must not be mapped.');
    }
    const limit = this.client.limits.bufferBytes;
    if (size > limit)
      throw new Error(`[${shape}] needs a buffer of ${size} bytes, but the adapter's limit is ${limit}.`);
    if (size === 0)
      return makeTensor({ dataId: this.write(util.getArrayFromDType(dtype, 0), shape, dtype), shape, dtype }, this);
    const [handle, target] = this.transfers.create(DTYPES.indexOf(dtype), size / ELEMENT_BYTES);
    local.copyNow(buffer, target, size);
    return makeTensor({ dataId: this.storage.adopt(handle, dtype, false), shape, dtype }, this);
  }

  private localDevice(subject: string): LocalDevice {
    if (this.client.local === undefined) {
      throw new Error(`${subject} needs a page or a web worker. Under Node, the GPUDevice lives on another thread.`);
    }
    return this.client.local;
  }
}

// Only `weft-webgpu` has these.
declare module '@tensorflow/tfjs-core/dist/backends/backend' {
  interface KernelBackend {
    readonly adapter: string;
    readonly counts: Readonly<GpuCounts>;
    readonly device: GPUDevice | undefined;
    setPrecision(precision: 'float32' | 'float16'): 'float32' | 'float16';
  }
}

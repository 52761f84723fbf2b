import { util, type DataType, type GPUData, type Tensor, type WebGLData, type WebGPUData } from '@tensorflow/tfjs-core';
import { GpuBackend } from '../backend/gpu_backend';
import { makeTensor } from '../tfjs/engine';
import type { GpuHost } from '../wasm/gpu_host';
import type { CompiledModule } from '../wasm/instantiate';
import { WasmEngine, type WasmPlatform } from '../wasm/wasm_engine';
import type { DeviceClient, LocalDevice } from './device';
import { webGpuHost } from './host';

export const WEBGPU_BACKEND_NAME = 'weft-webgpu';

/** On the device, a bool takes a whole word too. */
const ELEMENT_BYTES = 4;

export class WebGpuBackend extends GpuBackend {
  /** @internal */
  static async start(wasm: CompiledModule, platform: WasmPlatform, device: DeviceClient): Promise<WebGpuBackend> {
    const host = webGpuHost(device);
    return new WebGpuBackend(await WasmEngine.startAsync(wasm, platform, host), host, device);
  }

  private constructor(
    planner: WasmEngine,
    host: GpuHost,
    private readonly client: DeviceClient,
  ) {
    super(planner, host, 'webgpu', client.adapter);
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
    const source = this.locate(dataId);
    const size = source.size * ELEMENT_BYTES;
    const { STORAGE, VERTEX, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const buffer = local.device.createBuffer({ size, usage: STORAGE | VERTEX | COPY_SRC | COPY_DST });
    if (source.buffer !== undefined) local.copyNow(source.buffer, buffer, size);
    return { tensorRef: this.copyWithCleanup(source, () => buffer.destroy()), buffer };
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
    return makeTensor(
      this.filled(shape, dtype, (target) => local.copyNow(buffer, target, size)),
      this,
    );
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
    readonly device: GPUDevice | undefined;
    setPrecision(precision: 'float32' | 'float16'): 'float32' | 'float16';
  }
}

import { WeftBackend } from '../backend/backend';
import { fingerprint } from '../wasm/fingerprint';
import type { Platform } from '../wasm/system';
import { WasmEngine } from '../wasm/wasm_engine';
import type { DeviceClient, GpuCounts } from './device';

export const WEBGPU_BACKEND_NAME = 'weft-webgpu';

/** An engine of its own, which plans in WebAssembly and computes on the device. */
export class WebGpuBackend extends WeftBackend {
  /** @internal */
  static async start(module: WebAssembly.Module, platform: Platform, device: DeviceClient): Promise<WebGpuBackend> {
    return new WebGpuBackend(
      await WasmEngine.startAsync(module, { ...platform, threads: 1, fingerprint }, device),
      device.adapter,
    );
  }

  private constructor(
    private readonly planner: WasmEngine,
    /** The GPU, in words. */
    readonly adapter: string,
  ) {
    super(planner);
    this.invoke('SetDevice', { name: 'webgpu' });
  }

  /** What has been sent to the device so far. */
  get counts(): Readonly<GpuCounts> {
    return { ...this.planner.gpuCounts };
  }
}

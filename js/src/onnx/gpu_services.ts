import type { CompiledModule } from '../wasm/instantiate';
import { WasmEngine, type WasmPlatform } from '../wasm/wasm_engine';
import type { DeviceClient } from '../webgpu/device';
import { webGpuHost } from '../webgpu/host';
import { Services } from './services';

/** The provider `webgpu`: an engine of its own, which plans in WebAssembly and computes on the device. */
export async function gpuServices(
  wasm: CompiledModule,
  platform: WasmPlatform,
  device: DeviceClient,
): Promise<Services> {
  const services = new Services(await WasmEngine.startAsync(wasm, platform, webGpuHost(device)));
  services.call('SetDevice', { name: 'webgpu' });
  return services;
}

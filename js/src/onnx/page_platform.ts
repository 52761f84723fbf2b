import { env } from 'onnxruntime-common';
import { openPageDevice } from '../browser/page_device';
import { browserPlatform, claimThreads, loadModule, setThreadsCount } from '../browser/platform';
import { WasmEngine } from '../wasm/wasm_engine';
import { gpuServices } from './gpu_services';
import type { OnnxPlatform } from './platform';
import { Services } from './services';

let onCpu: Promise<Services> | undefined;
let onGpu: Promise<Services> | undefined;

async function openCpu(): Promise<Services> {
  if (env.wasm.numThreads) setThreadsCount(env.wasm.numThreads);
  return new Services(await WasmEngine.startAsync(await loadModule(), browserPlatform(claimThreads())));
}

async function openGpu(): Promise<Services> {
  const [wasm, device] = await Promise.all([loadModule(), openPageDevice()]);
  return gpuServices(wasm, browserPlatform(1), device);
}

export const pagePlatform: OnnxPlatform = {
  providers: () => ['wasm', 'cpu', 'webgpu'],
  open: (provider) => (provider === 'webgpu' ? (onGpu ??= openGpu()) : (onCpu ??= openCpu())),
  async read(url) {
    const response = await fetch(url).catch((error: Error) => {
      throw new Error(`${url}: ${error.message}`, { cause: error });
    });
    if (!response.ok) throw new Error(`${url}: the server answered ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  },
  opensFiles: false,
};

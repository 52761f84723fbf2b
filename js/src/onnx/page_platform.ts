import { env } from 'onnxruntime-common';
import { openPageDevice } from '../browser/page_device';
import { browserPlatform, claimThreads, loadProgram, setThreadsCount } from '../browser/platform';
import { WasmEngine } from '../wasm/wasm_engine';
import { gpuServices } from './gpu_services';
import type { Platform } from './platform';
import { Services } from './services';

let onCpu: Promise<Services> | undefined;
let onGpu: Promise<Services> | undefined;

async function openCpu(): Promise<Services> {
  if (env.wasm.numThreads) setThreadsCount(env.wasm.numThreads);
  return new Services(await WasmEngine.startAsync(await loadProgram(), browserPlatform(claimThreads())));
}

async function openGpu(): Promise<Services> {
  const [program, device] = await Promise.all([loadProgram(), openPageDevice()]);
  return gpuServices(program, browserPlatform(1), device);
}

export const pagePlatform: Platform = {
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

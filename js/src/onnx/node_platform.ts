import { readFile } from 'node:fs/promises';
import { loadEngine } from '../node/load_engine';
import { RemoteDevice } from '../node/remote_device';
import { loadModule, nodePlatform as wasmPlatform } from '../node/wasm/platform';
import { gpuServices } from './gpu_services';
import type { OnnxPlatform } from './platform';
import { Services } from './services';

let services: Services | undefined;
let onGpu: Promise<Services> | undefined;

async function openGpu(): Promise<Services> {
  const device = await RemoteDevice.open();
  return gpuServices(loadModule(), wasmPlatform(1), device);
}

export const nodePlatform: OnnxPlatform = {
  // The engine has one device for the whole process, and `cpu` stands for that one too.
  providers: () => (process.env.WEFT_BACKEND === 'cuda' ? ['cuda', 'cpu', 'webgpu'] : ['cpu', 'webgpu']),
  open: async (provider) => (provider === 'webgpu' ? (onGpu ??= openGpu()) : (services ??= new Services(loadEngine()))),
  read: (path) => readFile(path),
  opensFiles: true,
};

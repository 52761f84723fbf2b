// `weft/browser`: registers the back ends `weft` (WebAssembly) and `weft-webgpu`.
import { engine } from '@tensorflow/tfjs-core';
import { WeftBackend } from './backend/backend';
import { activeBackend, BACKEND_NAME } from './backend/active';
import { registerLater } from './backend/register';
import { readKeras3Models } from './browser/keras_handlers';
import { openPageDevice } from './browser/page_device';
import { browserPlatform, claimThreads, loadModule } from './browser/platform';
import { installModels } from './models/install';
import { WasmEngine } from './wasm/wasm_engine';
import { WEBGPU_BACKEND_NAME, WebGpuBackend } from './webgpu/webgpu_backend';

export { setThreadsCount } from './browser/platform';
export { loadLayersModel } from './models/keras';
export { explain, type Path, type Paths } from './models/paths';
export { WEFT_VERSION as version } from './version';
export type { EngineInfo } from './backend/backend';
export { WebGpuBackend, WeftBackend };

/** `tf.ready()` takes WebAssembly, which runs everywhere and has no shaders to wait for. TF.js's own go up to 3. */
const WASM_PRIORITY = 5;
const WEBGPU_PRIORITY = 4;

registerLater(BACKEND_NAME, WASM_PRIORITY, async () => {
  const platform = browserPlatform(claimThreads());
  return new WeftBackend(await WasmEngine.startAsync(await loadModule(), platform));
});
registerLater(WEBGPU_BACKEND_NAME, WEBGPU_PRIORITY, async () => {
  const [module, device] = await Promise.all([loadModule(), openPageDevice()]);
  return WebGpuBackend.start(module, browserPlatform(1), device);
});
installModels();
readKeras3Models(async () => {
  await engine().ready();
  if (activeBackend() !== undefined) return;
  // Another back end is in use, and stays so. Only `setBackend` waits for one to start.
  const { backendName } = engine();
  await engine().setBackend(BACKEND_NAME);
  await engine().setBackend(backendName);
});

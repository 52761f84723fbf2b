// `weft/browser`: registers the back ends `weft` (WebAssembly), `weft-webgpu` and `weft-webgl`.
import { io } from '@tensorflow/tfjs-core';
import { WeftBackend } from './backend/backend';
import { BACKEND_NAME } from './backend/active';
import { registerLater } from './backend/register';
import { loadIfKerasFile } from './browser/keras_files';
import { loadKerasLayers } from './browser/keras_layers';
import { openPageDevice } from './browser/page_device';
import { browserPlatform, claimThreads, loadModule } from './browser/platform';
import { startEngineAndMark } from './keras/load';
import { installModels } from './models/install';
import { adaptLoads, storeHandlers } from './tfjs/handlers';
import { WasmEngine } from './wasm/wasm_engine';
import { WebGlDevice } from './webgl/device';
import { WEBGL_BACKEND_NAME, WebGlBackend } from './webgl/webgl_backend';
import { WEBGPU_BACKEND_NAME, WebGpuBackend } from './webgpu/webgpu_backend';
// These add members such as `adapter` to the type of `tf.backend()`. Only a bare import is kept in the declarations.
import './webgl/webgl_backend';
import './webgpu/webgpu_backend';

export { chooseBackend } from './browser/choose_backend';
export { setThreadsCount } from './browser/platform';
export { loadLayersModel } from './models/loading';
export { kerasLayer } from './keras/keras_layer';
export { explain, type Path, type Paths } from './models/paths';
export type { EngineInfo } from './backend/backend';
export type { LossWeights } from './tfjs/compile';

/** `tf.ready()` takes WebAssembly, which runs everywhere and has no shaders to wait for. TF.js's own go up to 3. */
const WASM_PRIORITY = 5;
const WEBGPU_PRIORITY = 4;
const WEBGL_PRIORITY = 3.5;

const platformWith = (threads: number) => ({ ...browserPlatform(threads), loadKerasLayers });

registerLater(BACKEND_NAME, WASM_PRIORITY, async () => {
  const platform = platformWith(claimThreads());
  return new WeftBackend(await WasmEngine.startAsync(await loadModule(), platform));
});
registerLater(WEBGPU_BACKEND_NAME, WEBGPU_PRIORITY, async () => {
  const [wasm, device] = await Promise.all([loadModule(), openPageDevice()]);
  return WebGpuBackend.start(wasm, platformWith(1), device);
});
registerLater(WEBGL_BACKEND_NAME, WEBGL_PRIORITY, async () => {
  const device = new WebGlDevice();
  return WebGlBackend.start(await loadModule(), platformWith(1), device);
});
installModels();
const stores = storeHandlers();
adaptLoads(
  [io.http('model.json'), io.browserFiles([new File([], 'model.json')]), ...stores],
  startEngineAndMark,
  loadIfKerasFile,
);

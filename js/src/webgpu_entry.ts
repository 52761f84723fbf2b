// `weft/webgpu`: adds the back end `weft-webgpu` under Node, on the package `webgpu`.
import { registerLater } from './backend/register';
import { installModels } from './models/install';
import { RemoteDevice } from './node/remote_device';
import { loadModule, nodePlatform } from './node/wasm/platform';
import { WEBGPU_BACKEND_NAME, WebGpuBackend } from './webgpu/webgpu_backend';
// It adds members such as `adapter` to the type of `tf.backend()`. Only a bare import is kept in the declarations.
import './webgpu/webgpu_backend';

/** Below all others, since it starts asynchronously and so has to be asked for. */
const PRIORITY = 0;

registerLater(WEBGPU_BACKEND_NAME, PRIORITY, async () =>
  WebGpuBackend.start(loadModule(), nodePlatform(1), await RemoteDevice.open()),
);
installModels();

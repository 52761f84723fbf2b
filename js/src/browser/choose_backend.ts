import { setBackend } from '@tensorflow/tfjs-core';
import { BACKEND_NAME } from '../backend/active';
import { closeContext, deviceInfoOf, openContext } from '../webgl/canvas';
import { WEBGL_BACKEND_NAME } from '../webgl/webgl_backend';
import { requestAdapter } from '../webgpu/executor';
import { WEBGPU_BACKEND_NAME } from '../webgpu/webgpu_backend';

/** These draw on the CPU, far more slowly than WebAssembly computes. */
const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|basic render|software/i;

async function hasWebGpu(): Promise<boolean> {
  const adapter = navigator.gpu && (await requestAdapter(navigator.gpu));
  if (!adapter) return false;
  const { isFallbackAdapter, architecture, description } = adapter.info;
  return !isFallbackAdapter && !SOFTWARE.test(`${architecture} ${description}`);
}

async function hasWebGl(): Promise<boolean> {
  const gl = openContext(true);
  const { adapter } = deviceInfoOf(gl);
  closeContext(gl);
  return !SOFTWARE.test(adapter);
}

/** Sets the first of WebGPU, WebGL and WebAssembly that works, passing over software GPUs, and gives its name. */
export async function chooseBackend(): Promise<string> {
  for (const [name, isThere] of [
    [WEBGPU_BACKEND_NAME, hasWebGpu],
    [WEBGL_BACKEND_NAME, hasWebGl],
  ] as const) {
    // A device that fails to open is no error here: the next back end is tried.
    if ((await isThere().catch(() => false)) && (await setBackend(name))) return name;
  }
  if (await setBackend(BACKEND_NAME)) return BACKEND_NAME;
  throw new Error("None of weft's back ends starts here. TF.js has put the cause on the console.");
}

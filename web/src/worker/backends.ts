/// <reference types="vite/client" />
import * as tf from '@tensorflow/tfjs';
import threaded from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-threaded-simd.wasm?url';
import simd from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm?url';
import plain from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm.wasm?url';
import 'weft/browser';
import { BACKEND_LABELS, type BackendName } from '../messages';

/** Only the race needs these. */
async function register(name: BackendName): Promise<void> {
  if (name === 'webgpu') await import('@tensorflow/tfjs-backend-webgpu');
  if (name !== 'wasm') return;
  const { setWasmPaths } = await import('@tensorflow/tfjs-backend-wasm');
  setWasmPaths({
    'tfjs-backend-wasm.wasm': plain,
    'tfjs-backend-wasm-simd.wasm': simd,
    'tfjs-backend-wasm-threaded-simd.wasm': threaded,
  });
}

export const currentBackend = () => tf.getBackend() as BackendName;

export async function useBackend(name: BackendName): Promise<void> {
  if (tf.findBackendFactory(name) === null) await register(name);
  if (tf.findBackendFactory(name) !== null && (await tf.setBackend(name))) return;
  throw new Error(`This browser cannot run ${BACKEND_LABELS[name]}.`);
}

export function describeDevice(): string {
  const backend = tf.backend();
  const { device, threads } = backend.engineInfo();
  if (device !== 'cpu') return backend.adapter;
  return `SIMD, ${threads} ${threads === 1 ? 'thread' : 'threads'}`;
}

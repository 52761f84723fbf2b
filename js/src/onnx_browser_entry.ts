// `weft/onnx` in a page, on WebAssembly and WebGPU.
import { pagePlatform } from './onnx/page_platform';
import { installRuntime } from './onnx/runtime';

export * from 'onnxruntime-common';

export const { InferenceSession, listSupportedBackends } = installRuntime(pagePlatform);

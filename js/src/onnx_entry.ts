// `weft/onnx`: the interface of onnxruntime-node. It loads nothing of TF.js.
import { nodePlatform } from './onnx/node_platform';
import { installRuntime } from './onnx/runtime';

export * from 'onnxruntime-common';

const runtime = installRuntime(nodePlatform);

/** @internal The declarations leave this out, and so keep the types that onnxruntime-common has under the name. */
export const InferenceSession = runtime.InferenceSession;
export const listSupportedBackends = runtime.listSupportedBackends;

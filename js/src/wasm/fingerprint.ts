// FarmHash, for TensorFlow's string ops. It is apart from the other imports, since `weft/onnx` must not load TF.js.
import { util } from '@tensorflow/tfjs-core';

export const fingerprint = (bytes: Uint8Array) => BigInt(util.fingerPrint64(bytes).toString());

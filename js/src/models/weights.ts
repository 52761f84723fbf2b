// A model's weights as tensors. TF.js's artifacts have them as bytes, which would be a second copy.
import { dispose, io, keep, type Tensor, type TensorInfo } from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import { weftBackend } from '../backend/active';

export interface TensorArtifacts {
  /** Without `weightData`. */
  artifacts: io.ModelArtifacts;
  /** One for each of `weightSpecs`, which the receiver owns. Undefined if the model comes without weights. */
  weights: Tensor[] | undefined;
}

/** The method through which a handler gives tensors. It gives undefined if the handler's `load` must be used. */
export const LOAD_TENSORS = Symbol.for('weft.loadTensors');

export type TensorHandler = io.IOHandler & { [LOAD_TENSORS]?: () => Promise<TensorArtifacts | undefined> };

/** TF.js cannot decode int8 and int4 blocks. */
export const hasBlocks = ({ weightSpecs = [] }: io.ModelArtifacts) =>
  weightSpecs.some(({ quantization }) => quantization != null && 'block_size' in quantization);

export function artifactsOf({ weightsManifest, ...fields }: io.ModelJSON): io.ModelArtifacts {
  const weightSpecs = io.getWeightSpecs(weightsManifest ?? []);
  return weightSpecs.length > 0 ? { ...fields, weightSpecs } : fields;
}

/** From the engine's answer: a model.json, and then the weights of its manifest. */
export function takeModel([json, ...weights]: TensorInfo[]): TensorArtifacts {
  const backend = weftBackend();
  return {
    artifacts: artifactsOf(backend.takeJson(json)),
    weights: weights.length > 0 ? backend.toTensors(weights) : undefined,
  };
}

export function encodeWeights(specs: io.WeightsManifestEntry[], weights: Tensor[]): ArrayBuffer {
  const backend = weftBackend();
  return backend.takeBytes(backend.invoke('EncodeWeights', { specs: Bytes.json(specs) }, { weights }).tensors[0])
    .buffer;
}

export function toTensorArtifacts({ weightData, ...artifacts }: io.ModelArtifacts): TensorArtifacts {
  if (weightData == null) return { artifacts, weights: undefined };
  const backend = weftBackend();
  const specs = Bytes.json(artifacts.weightSpecs ?? []);
  const data = new Bytes(new Uint8Array(io.CompositeArrayBuffer.join(weightData)));
  return { artifacts, weights: backend.toTensors(backend.invoke('DecodeWeights', { specs, data }).tensors).map(keep) };
}

/** Disposes the tensors. */
export function toByteArtifacts({ artifacts, weights }: TensorArtifacts): io.ModelArtifacts {
  try {
    return weights ? { ...artifacts, weightData: encodeWeights(artifacts.weightSpecs ?? [], weights) } : artifacts;
  } finally {
    dispose(weights);
  }
}

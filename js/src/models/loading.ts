// Has TF.js's models take their weights as tensors, keep no other copy, and give their memory back when they go.
import * as tf from '@tensorflow/tfjs';
import { activeBackend } from '../backend/active';
import { loadGraphWeightsWith } from '../tfjs/graph_model';
import { override } from '../tfjs/patch';
import { encodeWeights, LOAD_TENSORS, type TensorArtifacts, type TensorHandler } from './weights';

type Artifacts = tf.io.ModelArtifacts;

/** The name of a weight that stands for all, so that TF.js builds a layers model as it does for one with weights. */
export const WEIGHTS_TO_COME = 'weft: weights to come';

/** Leaves the tensors to the caller. */
export async function buildLayersModel({ artifacts, weights }: TensorArtifacts, options?: tf.io.LoadOptions) {
  const load = (given: Artifacts) => tf.loadLayersModel({ load: async () => given }, options);
  if (weights === undefined) return load(artifacts);
  const model = await load({
    ...artifacts,
    weightSpecs: [{ name: WEIGHTS_TO_COME, shape: [0], dtype: 'float32' }],
    weightData: new ArrayBuffer(0),
  });
  const named = (artifacts.weightSpecs ?? []).map(({ name, group }, i) => ({ name, group, tensor: weights[i] }));
  const own = named.filter(({ group }) => group !== 'optimizer').map(({ name, tensor }) => [name, tensor]);
  model.loadWeights(Object.fromEntries(own), options?.strict ?? true);
  const state = named.filter(({ group }) => group === 'optimizer');
  if (model.optimizer != null && state.length > 0) await model.optimizer.setWeights(state);
  return model;
}

/** The bytes are made again from the tensors if `save` asks for them. */
function withoutBytes(artifacts: Artifacts, weights: tf.NamedTensorMap): Artifacts {
  if (activeBackend()?.readsFromDevice !== false) return artifacts;
  const specs = artifacts.weightSpecs ?? [];
  const tensors = specs.map(({ name }) => weights[name]);
  return Object.defineProperty({ ...artifacts }, 'weightData', {
    get: () => encodeWeights(specs, tensors),
    enumerable: true,
  });
}

export function holdWeightsOnce(): void {
  loadGraphWeightsWith({ load: (handler: TensorHandler) => handler[LOAD_TENSORS]?.(), keep: withoutBytes });
  override(tf.LayersModel.prototype, 'loadWeights', function (loadWeights, weights, strict) {
    if (!(WEIGHTS_TO_COME in weights)) loadWeights.call(this, weights, strict);
  });
  for (const prototype of [tf.LayersModel.prototype, tf.GraphModel.prototype] as { dispose(): unknown }[]) {
    override(prototype, 'dispose', function (dispose) {
      const result = dispose.call(this);
      activeBackend()?.releaseIdleMemory();
      return result;
    });
  }
}

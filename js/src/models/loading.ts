// Has TF.js's models take their weights as tensors, keep no other copy, and give their memory back when they go.
import * as tf from '@tensorflow/tfjs';
import { activeBackend } from '../backend/register';
import { encodeWeights, LOAD_TENSORS, type TensorArtifacts, type TensorHandler } from './weights';
import { override } from './whole_model';

type Artifacts = tf.io.ModelArtifacts;

interface GraphModelLoader {
  handler: TensorHandler;
  findIOHandler(): void;
  load(this: GraphModelLoader): boolean | Promise<boolean>;
  /** TF.js 4.11 lacks it. */
  loadWithWeightMap?(this: GraphModelLoader, artifacts: Artifacts, weights: tf.NamedTensorMap): boolean;
}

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

function loadGraphModelsFromTensors(): void {
  const prototype = tf.GraphModel.prototype as unknown as Required<GraphModelLoader>;
  if (prototype.loadWithWeightMap === undefined) return;
  override(
    prototype,
    'load',
    (fromBytes) =>
      function () {
        this.findIOHandler();
        const loading = this.handler[LOAD_TENSORS]?.();
        if (loading === undefined) return fromBytes.call(this);
        return loading.then((loaded) => {
          if (loaded === undefined) return fromBytes.call(this);
          const { artifacts, weights = [] } = loaded;
          const named = Object.fromEntries(weights.map((weight, i) => [artifacts.weightSpecs?.[i].name, weight]));
          try {
            return prototype.loadWithWeightMap.call(this, artifacts, named);
          } catch (error) {
            tf.dispose(weights);
            throw error;
          }
        });
      },
  );
  // The model keeps its artifacts, for `save`.
  override(
    prototype,
    'loadWithWeightMap',
    (build) =>
      function (artifacts, weights) {
        if (activeBackend()?.readsFromDevice !== false) return build.call(this, artifacts, weights);
        const specs = artifacts.weightSpecs ?? [];
        const tensors = specs.map(({ name }) => weights[name]);
        const get = () => encodeWeights(specs, tensors);
        return build.call(
          this,
          Object.defineProperty({ ...artifacts }, 'weightData', { get, enumerable: true }),
          weights,
        );
      },
  );
}

export function holdWeightsOnce(): void {
  loadGraphModelsFromTensors();
  override(
    tf.LayersModel.prototype,
    'loadWeights',
    (loadWeights) =>
      function (this: tf.LayersModel, weights, strict) {
        if (!(WEIGHTS_TO_COME in weights)) loadWeights.call(this, weights, strict);
      },
  );
  for (const prototype of [tf.LayersModel.prototype, tf.GraphModel.prototype] as { dispose(): unknown }[]) {
    override(
      prototype,
      'dispose',
      (dispose) =>
        function (this: unknown) {
          const result = dispose.call(this);
          activeBackend()?.releaseIdleMemory();
          return result;
        },
    );
  }
}

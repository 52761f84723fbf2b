// Has TF.js's models take their weights as tensors, keep no other copy, and give their memory back when they go.
import * as tf from '@tensorflow/tfjs';
import { activeBackend, startEngine } from '../backend/active';
import { markForEngine, needsEngine } from '../keras/load';
import { loadedOf } from '../keras/loaded';
import { loadGraphWeightsWith } from '../tfjs/graph_model';
import { override } from '../tfjs/patch';
import {
  encodeWeights,
  hasBlocks,
  LOAD_TENSORS,
  toTensorArtifacts,
  type TensorArtifacts,
  type TensorHandler,
} from './weights';

type Artifacts = tf.io.ModelArtifacts;

/** The name of a weight that stands for all, so that TF.js builds a layers model as it does for one with weights. */
const WEIGHTS_TO_COME = 'weft: weights to come';

/** The caller still owns the tensors afterwards. */
async function buildLayersModel({ artifacts, weights }: TensorArtifacts, options?: tf.io.LoadOptions) {
  const load = (given: Artifacts) => tf.loadLayersModel({ load: async () => given }, options);
  if (weights === undefined) return load(markForEngine(artifacts));
  const model = await load({
    ...markForEngine(artifacts),
    weightSpecs: [{ name: WEIGHTS_TO_COME, shape: [0], dtype: 'float32' }],
    weightData: new ArrayBuffer(0),
  });
  const named = (artifacts.weightSpecs ?? []).map(({ name, group }, i) => ({ name, group, tensor: weights[i] }));
  const [own, state] = [
    named.filter(({ group }) => group !== 'optimizer'),
    named.filter(({ group }) => group === 'optimizer'),
  ];
  const strict = options?.strict ?? true;
  try {
    // A file from Keras may give two weights one name.
    if (loadedOf(model)) loadedOf(model)?.loadWeights(own, strict);
    else model.loadWeights(Object.fromEntries(own.map(({ name, tensor }) => [name, tensor])), strict);
    if (model.optimizer != null && state.length > 0) await model.optimizer.setWeights(state);
  } catch (error) {
    model.dispose();
    throw error;
  }
  return model;
}

function handlerFor(source: string | tf.io.IOHandler, options: tf.io.LoadOptions): TensorHandler {
  if (typeof source !== 'string') return source;
  const handlers = tf.io.getLoadHandlers(source, options);
  if (handlers.length > 1)
    throw new Error(`Found more than one (${handlers.length}) load handlers for URL '${source}'`);
  return handlers[0] ?? tf.io.browserHTTPRequest(source, options);
}

function refuseGraph<T extends Artifacts>(artifacts: T): T {
  if (!Array.isArray((artifacts.modelTopology as { node?: unknown } | undefined)?.node)) return artifacts;
  throw new Error('This is a graph model, not a layers model: load it with loadGraphModel.');
}

/** TF.js's `loadLayersModel`. This one reads a model from Keras through any handler, and holds its weights once. */
export async function loadLayersModel(
  source: string | tf.io.IOHandler,
  options?: tf.io.LoadOptions,
): Promise<tf.LayersModel> {
  const handler = handlerFor(source, options ?? {});
  if (handler.load == null) return tf.loadLayersModel(handler, options);
  let loaded = await handler[LOAD_TENSORS]?.();
  if (loaded === undefined) {
    const artifacts = refuseGraph(await handler.load());
    if (!needsEngine(artifacts) && !hasBlocks(artifacts))
      return tf.loadLayersModel({ load: async () => artifacts }, options);
    await startEngine();
    loaded = toTensorArtifacts(artifacts);
  }
  try {
    refuseGraph(loaded.artifacts);
    return await buildLayersModel(loaded, options);
  } finally {
    tf.dispose(loaded.weights);
  }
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
  loadGraphWeightsWith({
    load: (handler: TensorHandler) => handler[LOAD_TENSORS]?.(),
    decode: (artifacts) => (hasBlocks(artifacts) ? toTensorArtifacts(artifacts) : undefined),
    keep: withoutBytes,
  });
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

// Loads the layers models that TF.js cannot: Keras 3 exports, `.keras` and `.h5` files, and layers that it lacks.
import * as tf from '@tensorflow/tfjs';
import { Bytes, type Attributes } from '../backend/calls';
import { weftBackend } from '../backend/active';
import { buildLayersModel } from './loading';
import type { NativeDescription } from './native_layer';
import { NATIVE_MARK, NativeLayersModel } from './native_model';
import { LOAD_TENSORS, toByteArtifacts, toTensorArtifacts, type TensorArtifacts, type TensorHandler } from './weights';

type Artifacts = tf.io.ModelArtifacts;

async function convert(source: Attributes, given: tf.Tensor[] = []): Promise<TensorArtifacts> {
  const backend = weftBackend();
  const [json, ...values] = (await backend.invokeAsync('ConvertLayers', source, { weights: given })).tensors;
  const description = backend.takeJson<NativeDescription>(json);
  const { modelTopology, weightSpecs } = description;
  const converted =
    description.interface === undefined ? { modelTopology, weightSpecs } : NativeLayersModel.artifactsOf(description);
  return { artifacts: { format: 'layers-model', ...converted }, weights: backend.toTensors(values) };
}

/** A `.keras` or `.h5` file, as artifacts that TF.js loads. */
export const convertKerasFile = (path: string) => convert({ path });

/** The caller owns both the tensors that it gives and those that it gets. */
async function convertArtifacts({ artifacts, weights }: TensorArtifacts): Promise<TensorArtifacts> {
  const { modelTopology, generatedBy, convertedBy, userDefinedMetadata } = artifacts;
  const weightSpecs = (weights && artifacts.weightSpecs) ?? [];
  const converted = await convert(
    { modelJson: Bytes.json({ modelTopology, generatedBy, convertedBy, weightSpecs }) },
    weights,
  );
  Object.assign(converted.artifacts, { generatedBy, convertedBy, userDefinedMetadata });
  if (!(NATIVE_MARK in (modelTopology as object)) || weights === undefined) return converted;
  // This package saved the model, so its optimizer is TF.js's.
  converted.artifacts.trainingConfig = artifacts.trainingConfig;
  weightSpecs.forEach((spec, i) => {
    if (spec.group !== 'optimizer') return;
    converted.artifacts.weightSpecs?.push(spec);
    converted.weights?.push(weights[i].clone());
  });
  return converted;
}

/** Whether a Keras 2 topology has a layer that TF.js reads, and then computes in its own way. */
function differsInTfjs(topology: unknown): boolean {
  for (const pending = [topology]; pending.length > 0;) {
    const value = pending.pop();
    if (typeof value !== 'object' || value === null) continue;
    const { class_name: name, config } = value as { class_name?: string; config?: Record<string, unknown> };
    if (name === 'Resizing' || name === 'CenterCrop' || name === 'Masking' || config?.mask_zero === true) return true;
    if (name === 'UpSampling2D' && config?.interpolation === 'bilinear') return true;
    if (name === 'DepthwiseConv2D' && [config?.dilation_rate ?? 1].flat().some((rate) => rate !== 1)) return true;
    for (const member of Object.values(value)) pending.push(member);
  }
  return false;
}

/** Whether TF.js's own reader would refuse the model, or compute other numbers than its maker. */
export function needsConversion({ modelTopology }: Artifacts): boolean {
  const topology = (modelTopology ?? {}) as Record<string, unknown>;
  const major = parseInt(String(topology.keras_version));
  // Before its format had a version, weft did not say which of its models TF.js gets wrong.
  const weftOnly =
    topology.weft_format === undefined ? 'numbers_of' in topology : String(topology.class_name).startsWith('WeftOnly>');
  return topology[NATIVE_MARK] === true || weftOnly || major >= 3 || (major === 2 && differsInTfjs(modelTopology));
}

/** A Keras 3 export as artifacts that TF.js loads. Other artifacts, and those that the engine refuses, stay as they are. */
export async function adaptForTfjs(artifacts: Artifacts): Promise<Artifacts> {
  if (!needsConversion(artifacts)) return artifacts;
  const given = toTensorArtifacts(artifacts);
  try {
    return await convertArtifacts(given).then(toByteArtifacts, () => artifacts);
  } finally {
    tf.dispose(given.weights);
  }
}

/** Disposes the tensors. */
async function using<T>(loaded: TensorArtifacts, work: (loaded: TensorArtifacts) => Promise<T>): Promise<T> {
  return work(loaded).finally(() => tf.dispose(loaded.weights));
}

function handlerFor(source: string | tf.io.IOHandler, options: tf.io.LoadOptions): tf.io.IOHandler {
  if (typeof source !== 'string') return source;
  const handlers = tf.io.getLoadHandlers(source, options);
  if (handlers.length > 1)
    throw new Error(`Found more than one (${handlers.length}) load handlers for URL '${source}'`);
  return handlers[0] ?? tf.io.browserHTTPRequest(source, options);
}

/** TF.js's `loadLayersModel`, which here also reads what only the engine can. */
export async function loadLayersModel(
  source: string | tf.io.IOHandler,
  options?: tf.io.LoadOptions,
): Promise<tf.LayersModel> {
  const handler = handlerFor(source, options ?? {});
  if (handler.load == null) return tf.loadLayersModel(handler, options);
  const loaded = await (handler as TensorHandler)[LOAD_TENSORS]?.();
  const build = (each: TensorArtifacts) => buildLayersModel(each, options);
  const buildConverted = async (each: TensorArtifacts) => using(await convertArtifacts(each), build);
  if (loaded !== undefined) {
    return using(loaded, () =>
      loadEitherWay(
        loaded.artifacts,
        () => build(loaded),
        () => buildConverted(loaded),
      ),
    );
  }
  const artifacts = await handler.load();
  return loadEitherWay(
    artifacts,
    () => tf.loadLayersModel({ load: async () => artifacts }, options),
    () => using(toTensorArtifacts(artifacts), buildConverted),
  );
}

type Load = () => Promise<tf.LayersModel>;

async function loadEitherWay(artifacts: Artifacts, loadAsItIs: Load, loadConverted: Load): Promise<tf.LayersModel> {
  if (Array.isArray((artifacts.modelTopology as { node?: unknown } | undefined)?.node)) {
    throw new Error('This is a graph model, not a layers model: load it with loadGraphModel.');
  }
  // The second way serves Keras 3 models with custom JavaScript layers, and older ones with layers that TF.js lacks.
  const [first, second] = needsConversion(artifacts) ? [loadConverted, loadAsItIs] : [loadAsItIs, loadConverted];
  try {
    return await first();
  } catch (error) {
    // A RangeError is V8's, and does not say what is wrong with the file.
    return second().catch((other) => Promise.reject(error instanceof RangeError ? other : error));
  }
}

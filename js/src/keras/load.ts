// Has the engine read the layers models that TF.js cannot, or would give other numbers than their maker for.
import * as tf from '@tensorflow/tfjs';
import { activeBackend, startedBackend, startEngine } from '../backend/active';
import { Bytes } from '../backend/calls';
import type { NativeObject } from '../engine/native_object';
import { markClassBuiltIn } from '../tfjs/classes';
import { completeLayerCalls } from '../tfjs/layer_calls';
import { watchActivations } from '../tfjs/logits';
import { override } from '../tfjs/patch';
import { buildMarkedModelsWith, withSource, type MarkedFile } from '../tfjs/serialization';
import { Builder } from './builder';
import { compileAsSaved, compileByKerasRules } from './compile';
import type { Config, ModelDescription } from './description';
import { EngineLayer, type EngineModel } from './engine_layer';
import { loadFileWeights } from './file_weights';
import { LOADED, loadedOf, type Loaded } from './loaded';
import { EngineObjective } from './objective';
import { EngineOptimizer } from './optimizer';
import { hasUnknownLayers, markOwnLayers } from './own_layers';
import { saveAsTheEngineDoes } from './saving';

/** False for a graph model, and for what TF.js itself has saved. */
export function needsEngine({ modelTopology }: tf.io.ModelArtifacts): boolean {
  const topology = (modelTopology ?? {}) as Config;
  const description = (topology.model_config ?? topology) as Config;
  if (typeof description.class_name !== 'string' || description.config == null) return false;
  const version = String(topology.keras_version ?? description.keras_version ?? ('module' in description ? 3 : 'tfjs'));
  return !version.startsWith('tfjs') || topology.backend === 'weft' || hasUnknownLayers(description);
}

/** The same artifacts, from which any `loadLayersModel` now builds its model through the engine. */
export function markForEngine(artifacts: tf.io.ModelArtifacts): tf.io.ModelArtifacts {
  if (!needsEngine(artifacts)) return artifacts;
  const specs = artifacts.weightSpecs?.filter(({ group }) => group !== 'optimizer') ?? [];
  return { ...artifacts, modelTopology: withSource(artifacts.modelTopology as Config, specs) };
}

/** `markForEngine` for a page, where the engine starts, and loads Keras's layers, only once a model needs them. */
export async function startEngineAndMark(artifacts: tf.io.ModelArtifacts): Promise<tf.io.ModelArtifacts> {
  if (needsEngine(artifacts)) await startEngine();
  return markForEngine(artifacts);
}

/** For `fromMemorySync`, which must give no promise unless a page has first to load Keras's layers. */
export function markWhenReady(artifacts: tf.io.ModelArtifacts): tf.io.ModelArtifacts | Promise<tf.io.ModelArtifacts> {
  const waits = needsEngine(artifacts) && startedBackend()?.engine.loadKerasLayers !== undefined;
  return waits ? startEngineAndMark(artifacts) : markForEngine(artifacts);
}

function buildModel({ topology, specs }: MarkedFile, weightsFollow: boolean): tf.LayersModel | undefined {
  // A page may run TF.js on another back end, and never have started this one.
  const backend = startedBackend();
  if (backend === undefined) return undefined;
  const { object, tensors } = backend.invoke('OpenLayers', {
    topology: Bytes.json(markOwnLayers(topology)),
    specs: Bytes.json(specs),
  });
  const description = backend.takeJson<ModelDescription | null>(tensors[0]);
  if (description === null) return void object?.release();

  completeLayerCalls();
  const source: EngineModel = { backend, model: object as NativeObject, description, weights: [] };
  const followsLibrary = activeBackend() !== undefined;
  const builder = new Builder(source, { weightsFollow, onlyPredictsTheSame: !followsLibrary });
  try {
    // One scope, so that the first values of the weights are not computed before the file's replace them.
    let model!: tf.LayersModel;
    tf.tidy(() => void (model = builder.build()));
    const loaded: Loaded = {
      source,
      followsLibrary,
      weights: [
        ...source.weights.flatMap((weight) => weight ?? []),
        ...builder.hosts.flatMap((layer) => layer.weights),
      ],
      trained: builder.trainedWeights(),
      loadWeights: (weights, strict) => loadFileWeights(source, model, builder.hosts, weights, strict),
    };
    Object.assign(model, { [LOADED]: loaded });
    if (followsLibrary && description.trainingConfig) compileAsSaved(model, description.trainingConfig);
    return model;
  } catch (error) {
    builder.dispose();
    throw error;
  }
}

/** It wraps methods that the corrections of TF.js's front end replace, and so must be called after those. */
export function readModelsWithEngine(): void {
  watchActivations();
  compileByKerasRules();
  saveAsTheEngineDoes();
  buildMarkedModelsWith(buildModel);
  override(tf.LayersModel.prototype, 'loadWeights', function (loadWeights, weights, strict = true) {
    const loaded = loadedOf(this);
    // A `Sequential` may have gained or lost layers.
    if (loaded?.weights.length !== new Set(this.weights).size) return loadWeights.call(this, weights, strict);
    loaded.loadWeights(
      Object.entries(weights).map(([name, tensor]) => ({ name, tensor })),
      strict,
    );
  });
  for (const { prototype } of [EngineLayer, EngineObjective, EngineOptimizer]) markClassBuiltIn(prototype);
}

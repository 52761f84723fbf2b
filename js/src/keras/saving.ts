// Saves a model that has layers of the engine's, or Keras's rules, in the form that the engine saves it.
import * as tf from '@tensorflow/tfjs';
import { weftBackend } from '../backend/active';
import { Bytes } from '../backend/calls';
import { toJson } from '../engine/json';
import { withInnerLayers, workingModel } from '../tfjs/classes';
import { override, withOverrides } from '../tfjs/patch';
import { unwrapVerbatim } from '../tfjs/serialization';
import { compiled, type Constrained } from '../tfjs/steps';
import type { Config } from './description';
import { EngineLayer, withVerbatimConfigs } from './engine_layer';
import { loadedOf } from './loaded';
import type { EngineObjective } from './objective';
import { markOwnLayers } from './own_layers';

/** TF.js applies constraints to the weights that it loads, and Keras does not. */
function meetsConstraints({ weights }: tf.LayersModel): boolean {
  return weights.every((weight) => {
    const { stepConstraint } = weight as unknown as Partial<Constrained>;
    const value = weight.read();
    const isKept = () =>
      tf.all(tf.lessEqual(tf.abs(tf.sub(stepConstraint?.(value) ?? value, value)), tf.mul(tf.abs(value), 1e-6)));
    return !stepConstraint || tf.tidy(() => isKept().dataSync()[0] === 1);
  });
}

/** TF.js writes a layer once for each model that holds it, and the copies would load as layers of their own. */
function markSharedLayers(model: tf.LayersModel, description: Config): void {
  const all = withInnerLayers(model);
  const seen = new Set<object>();
  const repeated = all.filter((layer) => seen.has(layer) || !seen.add(layer)).map(({ name }) => name);
  const names = new Set([
    ...repeated,
    ...all.flatMap((layer) => (layer instanceof EngineLayer ? layer.sharedLayers : [])),
  ]);
  const mark = (value: unknown): void => {
    if (typeof value !== 'object' || value === null) return;
    const { class_name, config } = value as { class_name?: string; config?: Config };
    if (class_name && names.has(config?.name as string)) Object.assign(value, { shared_object_id: 0 });
    Object.values(value).forEach(mark);
  };
  if (names.size > 0) mark(description);
}

function storedTopology(model: tf.LayersModel, description: Config): Config {
  const loaded = loadedOf(model);
  const { library = 'tfjs', outputKeys = [], kerasSource } = loaded?.followsLibrary ? loaded.source.description : {};
  if (outputKeys.length > 0) Object.assign(description.config as Config, { output_keys: outputKeys });
  if (kerasSource) description.keras_source = kerasSource;
  markSharedLayers(model, description);
  const stamps = { backend: 'weft', weft_format: 2, numbers_of: library === 'tfjs' ? undefined : library };
  return weftBackend().ask('StoreLayers', {
    topology: Bytes.json(markOwnLayers({ ...structuredClone(description), ...stamps })),
    specs: Bytes.json(model.weights.map(({ originalName, shape }) => ({ name: originalName, shape }))),
    description: Bytes.json(description),
    meetsConstraints: meetsConstraints(model),
  });
}

export function saveAsTheEngineDoes(): void {
  override(tf.LayersModel.prototype, 'toJSON', function (toJSON, unused, asString = true) {
    const layers = withInnerLayers(this);
    const described = unwrapVerbatim(withVerbatimConfigs(() => toJSON.call(this, unused, false))) as Config;
    const isEngines = loadedOf(this)?.followsLibrary || layers.some((layer) => layer instanceof EngineLayer);
    const topology = isEngines ? storedTopology(this, described) : described;
    return asString ? toJson(topology) : (topology as tf.serialization.ConfigDict);
  });
  // TF.js would train the model by other rules, so its settings go where it does not look.
  override(tf.LayersModel.prototype, 'save', function (save, target, config) {
    const objective = compiled(workingModel(this)).objective as EngineObjective | undefined;
    if (!objective || !config?.includeOptimizer) return save.call(this, target, config);
    const toJSON = () => ({
      ...(this.toJSON(null, false) as Config),
      training_config: {
        ...objective.getConfig(),
        optimizer_config: { class_name: this.optimizer.getClassName(), config: this.optimizer.getConfig() },
      },
    });
    return save.call(withOverrides(this, { toJSON, getTrainingConfig: () => undefined }), target, config);
  });
}

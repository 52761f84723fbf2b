// Gives a model that the engine has read the weights of a file, under whatever names its maker chose.
import * as tf from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import type { Layer } from '../tfjs/classes';
import type { EngineModel } from './engine_layer';
import { classOf, heldLayers, ownWeights } from './held_layers';
import { KerasLayer } from './keras_layer';

export interface NamedWeight {
  name: string;
  tensor: tf.Tensor;
}

type Match = [tf.LayerVariable, tf.Tensor];

function take(left: NamedWeight[], matches: (name: string) => boolean): tf.Tensor | undefined {
  const at = left.findIndex(({ name }) => matches(name));
  return at < 0 ? undefined : left.splice(at, 1)[0].tensor;
}

function matched(weight: tf.LayerVariable, value: tf.Tensor | undefined, strict: boolean): Match[] {
  if (!value && strict) throw new Error(`The file lacks the weight ${weight.originalName}.`);
  if (value && !tf.util.arraysEqual(value.shape, weight.read().shape)) {
    throw new Error(
      `The weight ${weight.originalName} has shape [${value.shape}] in the file, but [${weight.shape}] in the model.`,
    );
  }
  return value ? [[weight, value]] : [];
}

/** Has the engine find the weights of its own layers among `given`. */
function matchInEngine(
  { backend, model, description, weights }: EngineModel,
  given: NamedWeight[],
  strict: boolean,
): Match[] {
  const attributes = { model, weightNames: Bytes.json(given.map(({ name }) => name)), strict };
  const positions = backend.ask<number[]>('MatchWeights', attributes, { weights: given.map(({ tensor }) => tensor) });
  return positions.flatMap((position, id): Match[] => {
    const weight = weights[id];
    if (weight && position >= 0) return [[weight, given[position].tensor]];
    return weight && description.weights[id].adapter ? [[weight, tf.zerosLike(weight.read())]] : [];
  });
}

/** Versions of Keras, and the two languages, differ in the underscores and capitals of these names. */
const folderKey = (path: string) =>
  path.replaceAll('\\', '/').replaceAll('_layer_checkpoint_dependencies', 'layers').replaceAll('_', '').toLowerCase();

/**
 * The layers within `outer`, each with its folder. Versions of Keras skip different numbers within a model, so only
 * their order counts.
 */
function foldersWithin(outer: Layer, folder: string, names: string[]): [string, Layer][] {
  const numbers = new Map<string, string[]>();
  return heldLayers(outer).flatMap(([own, layer]): [string, Layer][] => {
    if (layer.weights.length === 0) return [];
    if (!(outer instanceof tf.LayersModel)) return [[folder + folderKey(`${own}/`), layer]];
    const stem = folder + folderKey(`layers/${classOf(layer)}`);
    if (!numbers.has(stem)) {
      const found = names.flatMap(
        (name) => (name.startsWith(stem) && /^\d*(?=\/)/.exec(name.slice(stem.length))) || [],
      );
      numbers.set(
        stem,
        [...new Set(found)].sort((a, b) => Number(a) - Number(b)),
      );
    }
    return [[`${stem}${numbers.get(stem)?.shift() ?? ''}/`, layer]];
  });
}

/** Takes out of `left` the weights of the program's layers, from a file with a folder for each layer. */
function claimByFolder(model: Layer, hosts: Layer[], left: NamedWeight[], strict: boolean): Match[] {
  const names = left.map(({ name }) => folderKey(name));
  const visited = new Set<Layer>();
  const visit = (layer: Layer, folder: string, isHosts: boolean): Match[] => {
    if (visited.has(layer)) return [];
    visited.add(layer);
    if (layer instanceof KerasLayer) {
      const within = left.filter(({ name }) => folderKey(name).startsWith(folder));
      within.forEach((weight) => left.splice(left.indexOf(weight), 1));
      const moved = (name: string) => `layers/${classOf(layer)}/${folderKey(name).slice(folder.length)}`;
      return matchInEngine(
        layer.source,
        within.map(({ name, tensor }) => ({ name: moved(name), tensor })),
        strict,
      );
    }
    const own = (isHosts ? ownWeights(layer) : []).flatMap((weight, i) =>
      matched(
        weight,
        take(left, (name) => folderKey(name) === `${folder}vars/${i}`),
        strict,
      ),
    );
    const inner = foldersWithin(layer, folder, names);
    return [...own, ...inner.flatMap(([at, each]) => visit(each, at, isHosts || hosts.includes(each)))];
  };
  return visit(model, '', false);
}

/** Takes out of `left` the weights of one of the program's own layers: by their names, or else in their order. */
function claimByName(layer: Layer, left: NamedWeight[], strict: boolean): Match[] {
  const isWithin = (name: string) => `/${name}`.includes(`/${layer.name}/`);
  const lastPart = (name: string) => name.slice(name.lastIndexOf('/') + 1);
  const { weights } = layer;
  const exact = weights.map(({ originalName }) => take(left, (name) => `/${name}`.endsWith(`/${originalName}`)));
  const named = weights.map(
    ({ originalName }, i) =>
      exact[i] ?? take(left, (name) => isWithin(name) && lastPart(name) === lastPart(originalName)),
  );
  return weights.flatMap((weight, i) => matched(weight, named[i] ?? take(left, isWithin), strict));
}

/** Changes nothing if it throws. */
export function loadFileWeights(
  source: EngineModel,
  model: Layer,
  hosts: Layer[],
  given: NamedWeight[],
  strict: boolean,
): void {
  const left = [...given];
  const byFolder = hosts.length > 0 && given.every(({ name }) => /\/vars\/\d+$/.test(name));
  tf.tidy(() => {
    const own = byFolder
      ? claimByFolder(model, hosts, left, strict)
      : hosts.flatMap((layer) => claimByName(layer, left, strict));
    for (const [weight, value] of [...own, ...matchInEngine(source, left, strict)]) {
      const variable = weight.read() as tf.Variable;
      const typed = value.dtype === variable.dtype ? value : tf.cast(value, variable.dtype);
      variable.assign(tf.util.arraysEqual(typed.shape, variable.shape) ? typed : tf.reshape(typed, variable.shape));
    }
  });
}

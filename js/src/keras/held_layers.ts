// The layers that one of the program's layers holds as its members. Keras tracks those, and TF.js does not.
import * as tf from '@tensorflow/tfjs';
import { oneOrAll } from '../tfjs/lists';
import { isBuiltIn, type Layer } from '../tfjs/classes';
import { override } from '../tfjs/patch';
import { snakeCase } from '../tfjs/serialization';

/** Names each layer's folder after its class, and numbers it among those of that class. */
function inFolders(parent: string, layers: Layer[]): [folder: string, layer: Layer][] {
  const counts = new Map<string, number>();
  return layers.map((layer) => {
    const stem = snakeCase(classOf(layer));
    const earlier = counts.get(stem) ?? 0;
    counts.set(stem, earlier + 1);
    return [`${parent}/${stem}${earlier > 0 ? `_${earlier}` : ''}`, layer];
  });
}

/** The layer's class, as Keras names it. */
export function classOf(layer: Layer): string {
  if (layer instanceof tf.LayersModel) return layer instanceof tf.Sequential ? 'Sequential' : 'Functional';
  const name = layer.getClassName() ?? layer.constructor.name;
  return name.slice(name.lastIndexOf('>') + 1);
}

const isLayer = (value: unknown): value is Layer => value instanceof tf.layers.Layer;

/** The layers directly within this one, each with its folder in a `.keras` file. */
export function heldLayers(outer: Layer): [folder: string, layer: Layer][] {
  if (outer instanceof tf.LayersModel) return inFolders('layers', outer.layers);
  return Object.entries(outer).flatMap(([key, value]): [string, Layer][] => {
    if (isLayer(value)) return [[snakeCase(key), value]];
    return Array.isArray(value) ? inFolders(snakeCase(key), value.filter(isLayer)) : [];
  });
}

/** The layer's weights, without those of the layers that it holds. */
export function ownWeights(layer: Layer): tf.LayerVariable[] {
  const inner = new Set(heldLayers(layer).flatMap(([, each]) => each.weights));
  return layer.weights.filter((weight) => !inner.has(weight));
}

/** Extends a layer's weights, regularizers and freezing to the layers that it holds. */
function track(layer: Layer): void {
  const inner = heldLayers(layer).map(([, each]) => each);
  inner.forEach(track);
  if (inner.length === 0 || isBuiltIn(layer.constructor) || Object.hasOwn(layer, 'trainableWeights')) return;
  const inherited = <T>(key: string) => Reflect.get(Object.getPrototypeOf(layer), key, layer) as T;
  const all = () => [
    ...new Set([
      ...inherited<tf.LayerVariable[]>('trainableWeights'),
      ...inherited<tf.LayerVariable[]>('nonTrainableWeights'),
      ...inner.flatMap((each) => each.weights),
    ]),
  ];
  const isTrained = (weight: tf.LayerVariable) => layer.trainable && weight.trainable;
  Object.defineProperties(layer, {
    trainableWeights: { get: () => all().filter(isTrained) },
    nonTrainableWeights: { get: () => all().filter((weight) => !isTrained(weight)) },
    trainable: {
      get: () => inherited('trainable'),
      set(trainable: boolean) {
        Reflect.set(Object.getPrototypeOf(layer), 'trainable', trainable, layer);
        for (const each of inner) each.trainable = trainable;
      },
    },
  });
  override(layer, 'calculateLosses', (own) => [...own.call(layer), ...inner.flatMap((each) => each.calculateLosses())]);
  if (!layer.trainable) layer.trainable = false;
}

/** The names of held layers differ from run to run, so a save names their weights after their folders. */
function nameWeights(layer: Layer, path: string, isHeld: boolean): void {
  for (const weight of isHeld ? ownWeights(layer) : []) {
    const parts = weight.originalName.split('/');
    const own = parts.slice(parts.includes(layer.name) ? parts.lastIndexOf(layer.name) + 1 : -1);
    Object.assign(weight, { originalName: [path, ...own].join('/') });
  }
  const holds = isHeld || !isBuiltIn(layer.constructor);
  for (const [folder, inner] of heldLayers(layer)) nameWeights(inner, holds ? `${path}/${folder}` : path, holds);
}

const hasUnbuilt = (layer: Layer): boolean =>
  heldLayers(layer).some(([, each]) => (!each.built && !isBuiltIn(layer.constructor)) || hasUnbuilt(each));

/** A held layer makes its weights when it is first called. Open axes get each of `sizes` in turn, until one fits. */
function callOnZeros(layer: Layer, inputs: tf.SymbolicTensor[], sizes = [1, 32, 256]): void {
  const zeros = ({ shape, dtype }: tf.SymbolicTensor) =>
    tf.zeros(
      shape.map((size, axis) => size ?? (axis === 0 ? 1 : sizes[0])),
      dtype,
    );
  try {
    tf.tidy(() => void layer.apply(oneOrAll(inputs.map(zeros))));
  } catch (error) {
    if (sizes.length === 1 || !inputs.some(({ shape }) => shape.includes(null, 1))) throw error;
    callOnZeros(layer, inputs, sizes.slice(1));
  }
}

/** Builds, tracks and names what a layer of the program's holds. It has just been applied to these inputs. */
export function adoptHeldLayers(layer: Layer, inputs: tf.SymbolicTensor[]): void {
  if (hasUnbuilt(layer)) callOnZeros(layer, inputs);
  track(layer);
  nameWeights(layer, layer.name, false);
}

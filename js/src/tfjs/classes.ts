// TF.js's own classes of layers, activations, optimizers and the like, and which functions are its own code.
import * as tf from '@tensorflow/tfjs';

export type Layer = tf.layers.Layer;

export const classMap = () =>
  tf.serialization.SerializationMap.getMap().classNameMap as Record<string, [{ prototype: object }, unknown]>;

/** Most of these classes are exported in no other way. */
export const prototypeOf = <T = Layer>(className: string) => classMap()[className][0].prototype as T;

const builtIn = new WeakSet<object>();

/** Whether this function reads nothing but its arguments and its object. */
export const isBuiltIn = (code: object) => builtIn.has(code);

export function markBuiltIn<F extends object>(code: F): F {
  builtIn.add(code);
  return code;
}

/** The methods and getters that objects with this prototype inherit. */
export function inheritedCode(leaf: object): { name: string; code: object; isGetter: boolean }[] {
  const found = [];
  for (let at = leaf; Object.getPrototypeOf(at) !== null; at = Object.getPrototypeOf(at)) {
    for (const [name, { value, get }] of Object.entries(Object.getOwnPropertyDescriptors(at))) {
      if (typeof (value ?? get) === 'function') found.push({ name, code: value ?? get, isGetter: get !== undefined });
    }
  }
  return found;
}

export const markClassBuiltIn = (prototype: object) =>
  inheritedCode(prototype).forEach(({ code }) => builtIn.add(code));

/** Marks the code of TF.js's own classes: its activations, and those with a factory such as `tf.layers.dense`. */
export function markStockClasses(): void {
  const makers = [tf.layers, tf.train, tf.constraints, tf.regularizers].flatMap(Object.getOwnPropertyNames);
  const names = new Set([...makers, 'Model', 'Functional', 'Sequential'].map((name) => name.toLowerCase()));
  const activation = Object.getPrototypeOf(prototypeOf('linear'));
  for (const name of Object.keys(classMap())) {
    const prototype = prototypeOf(name);
    if (names.has(name.toLowerCase()) || Object.getPrototypeOf(prototype) === activation) markClassBuiltIn(prototype);
  }
  markClassBuiltIn(tf.LayerVariable.prototype);
  [...Object.values(tf.losses), ...Object.values(tf.metrics)].forEach(markBuiltIn);
}

type Holder = Partial<Record<'layer' | 'cell' | 'forwardLayer' | 'backwardLayer', Layer>> &
  Partial<Record<'layers' | 'cells', Layer[]>>;

/** The layers that one of TF.js's models, wrappers or recurrent layers runs. */
export function innerLayers(outer: Layer): Layer[] {
  if (!isBuiltIn(outer.constructor) && !(outer instanceof tf.LayersModel || outer instanceof tf.RNN)) return [];
  const { layer, cell, forwardLayer, backwardLayer, layers, cells } = outer as unknown as Holder;
  return (
    layers ?? cells ?? (forwardLayer && backwardLayer ? [forwardLayer, backwardLayer] : [cell ?? layer ?? []].flat())
  );
}

export const withInnerLayers = (outer: Layer): Layer[] => [outer, ...innerLayers(outer).flatMap(withInnerLayers)];

/** A `Sequential` predicts and trains through a model of its own. */
export const workingModel = (model: tf.LayersModel) =>
  (model instanceof tf.Sequential && (model as unknown as { model?: tf.LayersModel }).model) || model;

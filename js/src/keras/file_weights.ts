// Gives a model that the engine has read the weights of a file, under whatever names its maker chose.
import * as tf from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import type { Layer } from '../tfjs/classes';
import type { Source } from './engine_layer';

export interface NamedWeight {
  name: string;
  tensor: tf.Tensor;
}

/** Takes out of `left` those of one of the program's own layers: by their names, or else in their order. */
function claim(layer: Layer, left: NamedWeight[], strict: boolean): [tf.LayerVariable, tf.Tensor][] {
  const take = (matches: (name: string) => boolean) => {
    const at = left.findIndex(({ name }) => matches(name));
    return at < 0 ? undefined : left.splice(at, 1)[0].tensor;
  };
  const isWithin = (name: string) => `/${name}`.includes(`/${layer.name}/`);
  const lastPart = (name: string) => name.slice(name.lastIndexOf('/') + 1);
  const exact = layer.weights.map(({ originalName }) => take((name) => `/${name}`.endsWith(`/${originalName}`)));
  const named = layer.weights.map(
    ({ originalName }, i) => exact[i] ?? take((name) => isWithin(name) && lastPart(name) === lastPart(originalName)),
  );
  return layer.weights.flatMap((weight, i): [tf.LayerVariable, tf.Tensor][] => {
    const value = named[i] ?? take(isWithin);
    if (!value && strict) throw new Error(`The file lacks the weight ${weight.originalName}.`);
    if (value && !tf.util.arraysEqual(value.shape, weight.read().shape)) {
      throw new Error(
        `The weight ${weight.originalName} has shape [${value.shape}] in the file, but [${weight.shape}] in the model.`,
      );
    }
    return value ? [[weight, value]] : [];
  });
}

/** Changes nothing if it throws. */
export function loadFileWeights(source: Source, hosts: Layer[], given: NamedWeight[], strict: boolean): void {
  const { backend, model, description } = source;
  const left = [...given];
  const pairs = hosts.flatMap((layer) => claim(layer, left, strict));
  const attributes = { model, weightNames: Bytes.json(left.map(({ name }) => name)), strict };
  const positions = backend.ask<number[]>('MatchWeights', attributes, { weights: left.map(({ tensor }) => tensor) });
  tf.tidy(() => {
    positions.forEach((position, id) => {
      const weight = source.weights[id];
      if (weight && position >= 0) pairs.push([weight, left[position].tensor]);
      else if (weight && description.weights[id].adapter) pairs.push([weight, tf.zerosLike(weight.read())]);
    });
    for (const [weight, value] of pairs) {
      const variable = weight.read() as tf.Variable;
      const typed = value.dtype === variable.dtype ? value : tf.cast(value, variable.dtype);
      variable.assign(tf.util.arraysEqual(typed.shape, variable.shape) ? typed : tf.reshape(typed, variable.shape));
    }
  });
}

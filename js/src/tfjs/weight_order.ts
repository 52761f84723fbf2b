// TF.js lists a model's trainable weights first, so freezing a layer would change what each position means.
import { layers, LayersModel, type LayerVariable } from '@tensorflow/tfjs';
import { override } from './patch';

/** Weights such as moving statistics, which no freezing or thawing makes trainable. */
const neverTrained = new WeakSet<LayerVariable>();

/** The order is the one that TF.js has when nothing is frozen. */
export function keepWeightOrder(): void {
  const prototype = layers.Layer.prototype as unknown as { addWeight(...given: unknown[]): LayerVariable };
  override(prototype, 'addWeight', function (addWeight, ...given) {
    const weight = addWeight.apply(this, given);
    if (!weight.trainable) neverTrained.add(weight);
    return weight;
  });
  Object.defineProperty(LayersModel.prototype, 'weights', {
    configurable: true,
    get(this: LayersModel) {
      const all = [...new Set(this.layers.flatMap((layer) => layer.weights))];
      return [
        ...all.filter((weight) => !neverTrained.has(weight)),
        ...all.filter((weight) => neverTrained.has(weight)),
      ];
    },
  });
}

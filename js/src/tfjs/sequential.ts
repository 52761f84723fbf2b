// TF.js's `Sequential`, which applies its layers itself, and runs through a model of its own.
import { Sequential, type LayersModel, type SymbolicTensor } from '@tensorflow/tfjs';
import { workingModel, type Layer } from './classes';
import { override, withOverrides } from './patch';

/** If the first layer names the input's shape itself, TF.js does not list the input among the layers. */
export function startChain(chain: Sequential, input: SymbolicTensor, isImplied: boolean): void {
  chain.add(input.sourceLayer);
  if (isImplied) chain.layers.pop();
}

/** As `add`, with `apply` in place of the layer's own. */
export function extendChain(
  chain: Sequential,
  layer: Layer,
  apply: (inputs: SymbolicTensor[]) => SymbolicTensor[],
): SymbolicTensor[] {
  chain.add(withOverrides(layer, { apply: (input: SymbolicTensor) => apply([input])[0] }));
  chain.layers[chain.layers.length - 1] = layer;
  return chain.outputs;
}

const isOfEngine = (weight: object) => 'stepConstraint' in weight;

/** `build` makes the working model anew, and thaws every weight as it does so. `adopt` sees the new one. */
export function afterChainIsBuilt(adopt: (chain: Sequential, working: LayersModel) => void): void {
  override(Sequential.prototype, 'build', function (build, shape) {
    const frozen = this.layers.flatMap((layer) =>
      layer.weights.filter((weight) => !weight.trainable && (!layer.trainable || isOfEngine(weight))),
    );
    build.call(this, shape);
    for (const weight of frozen) weight.trainable = false;
    adopt(this, workingModel(this));
  });
}

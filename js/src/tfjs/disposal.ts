// TF.js frees a layer's weights when its count of references ends, and in two cases that count never does.
import { LayersModel, Sequential } from '@tensorflow/tfjs';
import { override } from './patch';

interface Counted {
  name: string;
  _refCount: number;
  inboundNodes: unknown[];
  layers: Counted[];
  containerNodes: Set<string>;
}

const counted = (layer: object) => layer as Counted;

/** For a model that has been loaded. Nobody else holds the models within it, and a `Sequential` would leave them. */
export function withOwnInnerModels(model: LayersModel): LayersModel {
  for (const layer of model instanceof Sequential ? model.layers : []) {
    if (layer instanceof LayersModel && counted(layer)._refCount > 1) counted(layer)._refCount--;
  }
  return model;
}

/** Each application of a layer counts, but a model gives back only one. */
export function disposeSharedLayers(): void {
  override(LayersModel.prototype, 'dispose', function (dispose) {
    const { _refCount, layers, containerNodes } = counted(this);
    for (const layer of _refCount === 1 ? layers : []) {
      const uses = layer.inboundNodes.filter((_, node) => containerNodes.has(`${layer.name}_ib-${node}`)).length;
      if (uses > 1 && layer._refCount >= uses) layer._refCount -= uses - 1;
    }
    return dispose.call(this);
  });
}

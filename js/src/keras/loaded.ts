// What a model that the engine has read remembers of its file.
import type { LayersModel, LayerVariable } from '@tensorflow/tfjs';
import type { EngineModel } from './engine_layer';
import type { NamedWeight } from './file_weights';

export interface Loaded {
  source: EngineModel;
  /** Whether it trains by the rules of its library. On another back end it does not. */
  followsLibrary: boolean;
  /** Why the file's training settings cannot be used. */
  trainingFault?: Error;
  /** In the order of the file. */
  weights: LayerVariable[];
  /** The weights that the file had trainable, in the order of the state of a Keras optimizer. */
  trained: LayerVariable[];
  loadWeights(weights: NamedWeight[], strict: boolean): void;
}

/** On the model, so that every copy of this package finds it. */
export const LOADED = Symbol.for('weft.loaded');

export const loadedOf = (model: object) => (model as LayersModel & { [LOADED]?: Loaded })[LOADED];

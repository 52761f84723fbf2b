// What the engine says of a model that it has read. Layers and weights are known by their positions in its lists.
import type { DataType, Shape } from '@tensorflow/tfjs';

export type Library = 'tfjs' | 'keras2' | 'keras3';
/** Keys and values are as a file has them, in snake case. */
export type Config = Record<string, unknown>;
export type Port = [step: number, output: number];

export interface ValueType {
  /** -1 stands for any size. */
  shape: number[];
  /** It may be one that TF.js lacks. */
  dtype: string;
}

export interface StepDescription {
  layer: number;
  inputs: Port[];
  arguments: Config;
  /** Absent if the engine could not follow the shapes through the whole model. */
  outputs?: ValueType[];
}

export interface GraphDescription {
  sequential: boolean;
  /** In the order of the file. */
  layers: number[];
  steps: StepDescription[];
  inputs: number[];
  outputs: Port[];
}

export interface LayerDescription {
  name: string;
  trainable: boolean;
  /** Present for a model that TF.js can run layer by layer. Such a model has none of the members below. */
  graph?: GraphDescription;
  className: string;
  config: Config;
  weights: number[];
  stateful: boolean;
  /** It is one of the program's own layers, or holds one. */
  holdsHosts: boolean;
  /** Present if TF.js's class predicts the same. */
  inTfjs?: { config: Config; trainsTheSame: boolean };
}

export interface WeightDescription {
  name: string;
  trainable: boolean;
  frozen: boolean;
  /** A factor of a low-rank update, which is zero after any load that lacks it. */
  adapter: boolean;
  regularized: boolean;
  constrained: boolean;
}

export interface ModelDescription {
  library: Library;
  /** The model comes first. */
  layers: LayerDescription[];
  weights: WeightDescription[];
  /** The input layers. */
  inputs: number[];
  /** The names of the layers that more than one model or wrapper holds. */
  sharedLayers: string[];
  outputNames: string[];
  outputKeys: string[];
  /** What Keras wrote, from which a `.keras` file is saved. */
  kerasSource: Config | null;
  trainingConfig: Config | null;
}

/** The role of each tensor that the service CallLayer gives, by its position. */
export interface CallLayout {
  outputs: { value: number; mask: number | null; logits?: number; activation: 'softmax' | 'sigmoid'; bare: boolean }[];
  losses: number[];
  assigned: [weight: number, result: number][];
  /** The number of leading inputs whose masks the call removes. */
  unmasked: number;
}

export const shapeOf = ({ shape }: ValueType): Shape => shape.map((size) => (size < 0 ? null : size));

/** The type in which TF.js holds values of this one. */
export function dtypeOf({ dtype }: Pick<ValueType, 'dtype'>): DataType {
  return dtype.includes('int') ? 'int32' : dtype.includes('float') ? 'float32' : (dtype as DataType);
}

// A model of any format, as the page uses it: one picture in, arrays out.
import type { BackendName } from '../messages';

export interface Values {
  shape: readonly number[];
  dtype: string;
  data: ArrayLike<number>;
}

export type Output = Values & { name: string };

export interface PictureModel {
  /** A size that varies is -1. */
  inputs: { shape: readonly number[]; dtype: string }[];
  /** Where it really runs. */
  backend: BackendName;
  run(input: Values): Promise<Output[]>;
  dispose(): unknown;
}

/** A model's files. Each back end loads them afresh, so that no weights have to be read back from a GPU. */
export interface ModelSource {
  format: string;
  usedPaths: string[];
  /** Whether the model is known to scale pixels from 0 to 255 itself. */
  rescales: boolean;
  /** Whether the format is one that TF.js cannot open by itself. */
  needsWeft?: boolean;
  load(): Promise<PictureModel>;
}

export interface Layout {
  height: number;
  width: number;
  channels: number;
  channelsFirst: boolean;
}

export const isChannelCount = (size: number) => size === 1 || size === 3 || size === 4;

export function inputLayout({ inputs }: PictureModel): Layout {
  const { shape } = inputs[0] ?? { shape: [] };
  const isBatchOfSequences = shape.length === 3 && shape[0] < 0 && shape[1] > 0;
  if (inputs.length === 1 && !isBatchOfSequences && (shape.length === 3 || (shape.length === 4 && shape[0] <= 1))) {
    const [a, b, c] = shape.slice(-3);
    if (isChannelCount(c)) return { height: a, width: b, channels: c, channelsFirst: false };
    if (isChannelCount(a)) return { height: b, width: c, channels: a, channelsFirst: true };
    if (shape.length === 4 && a < 0 && c < 0) return { height: a, width: b, channels: 3, channelsFirst: false };
  }
  const taken = inputs.map((input) => `[${describeShape(input.shape, ', ')}]`).join(' and ');
  throw new Error(`This page feeds a model one picture, but this one takes ${taken || 'no input'}.`);
}

export const describeShape = (shape: readonly number[], separator = ' × ') =>
  shape.map((size) => (size < 0 ? 'any' : size)).join(separator);

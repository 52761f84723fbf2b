// Outputs that have a value for each pixel, and their colours.
import type { PixelRange } from '../messages';
import type { Values } from './picture_model';
import type { Size } from './pixels';

const SMALLEST_SIDE = 8;
/** Padding and rounding change an output's proportions a little. */
const MOST_DISTORTION = 1.25;
/** Models overshoot their range, but one that gives 0 to 1 or -1 to 1 stays far under this. */
const LEAST_OF_BYTES = 4;

export interface Planes extends Size {
  channels: number;
  low: number;
  high: number;
  at(pixel: number, channel: number): number;
}

export function extremes(data: ArrayLike<number>): { low: number; high: number } {
  let [low, high] = [Infinity, -Infinity];
  for (let i = 0; i < data.length; i++) {
    if (data[i] < low) low = data[i];
    if (data[i] > high) high = data[i];
  }
  return { low, high };
}

/** Undefined unless two of its axes have the proportions of the input. */
export function asPlanes({ shape, data }: Values, input: Size, inputChannelsFirst: boolean): Planes | undefined {
  const sizes = shape[0] === 1 && shape.length > 2 ? shape.slice(1) : shape;
  if (sizes.length !== 2 && sizes.length !== 3) return undefined;
  for (const channelsFirst of [inputChannelsFirst, !inputChannelsFirst]) {
    const [height, width] = channelsFirst ? sizes.slice(-2) : sizes;
    const distortion = (width * input.height) / (height * input.width);
    if (Math.max(distortion, 1 / distortion) > MOST_DISTORTION) continue;
    if (width < Math.min(SMALLEST_SIDE, input.width) || height < Math.min(SMALLEST_SIDE, input.height)) continue;
    const channels = data.length / (width * height);
    const [pixelStep, channelStep] = channelsFirst ? [1, width * height] : [channels, 1];
    return { width, height, channels, ...extremes(data), at: (i, c) => data[i * pixelStep + c * channelStep] };
  }
  return undefined;
}

/** The values that are black and white. They never depend on the contrast of the result. */
export function colourRange({ low, high }: Planes, dtype: string, input: PixelRange): [number, number] {
  if (dtype === 'int8') return [-128, 127];
  if (high > LEAST_OF_BYTES || dtype === 'uint8') return [0, 255];
  return input === 'signed' || low < -0.5 ? [-1, 1] : [0, 1];
}

/** `colour` gives a level from 0 to 255 for red, green, blue or alpha. */
export function paint({ width, height }: Size, colour: (pixel: number, channel: number) => number): OffscreenCanvas {
  const image = new ImageData(width, height);
  const { data } = image;
  for (let i = 0; i < data.length; i++) data[i] = colour(i >> 2, i & 3);
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

export function paintLevels(planes: Planes, [black, white]: [number, number]): OffscreenCanvas {
  const { channels, at } = planes;
  const scale = 255 / (white - black || 1);
  return paint(planes, (i, c) => (c === 3 && channels < 4 ? 255 : (at(i, channels === 1 ? 0 : c) - black) * scale));
}

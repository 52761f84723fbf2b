// A photo as a model's input.
import type { PixelRange } from '../messages';
import { inputLayout, type PictureModel, type Values } from './picture_model';

export interface Size {
  width: number;
  height: number;
}

/** The largest canvas of Safari on a phone. */
export const MOST_CANVAS_PIXELS = 4096 * 4096;

const IMAGENET = { means: [0.485, 0.456, 0.406, 0], deviations: [0.229, 0.224, 0.225, 1] };

const RANGES: Record<PixelRange, (pixel: number, channel: number) => number> = {
  unit: (pixel) => pixel / 255,
  signed: (pixel) => pixel / 127.5 - 1,
  bytes: (pixel) => pixel,
  imagenet: (pixel, channel) => (pixel / 255 - IMAGENET.means[channel]) / IMAGENET.deviations[channel],
};

const ARRAYS = { float32: Float32Array, float64: Float64Array, int32: Int32Array, uint8: Uint8Array, int8: Int8Array };

export const isFloat = (dtype: string) => dtype.startsWith('float');

/** Keeps the proportions. */
export function shrunkTo(mostPixels: number, { width, height }: Size): Size {
  const scale = Math.min(1, Math.sqrt(mostPixels / (width * height)));
  return { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) };
}

export function drawn(picture: CanvasImageSource, { width, height }: Size): OffscreenCanvasRenderingContext2D {
  const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
  if (context === null) throw new Error(`This browser cannot make a picture of ${width} × ${height}.`);
  context.imageSmoothingQuality = 'high';
  context.drawImage(picture, 0, 0, width, height);
  return context;
}

export const pixelsOf = (picture: CanvasImageSource, size: Size) =>
  drawn(picture, size).getImageData(0, 0, size.width, size.height).data;

/** The model's own size, or else `wanted`. */
export function inputSize(model: PictureModel, wanted: Size): Size {
  const { width, height } = inputLayout(model);
  return { width: width > 0 ? width : wanted.width, height: height > 0 ? height : wanted.height };
}

export function toInput(model: PictureModel, photo: ImageBitmap, size: Size, range: PixelRange): Values {
  const [{ shape, dtype }] = model.inputs;
  if (!(dtype in ARRAYS)) throw new Error(`This page cannot give a model ${dtype} pixels.`);
  const { channels, channelsFirst } = inputLayout(model);
  const [pixels, count] = [pixelsOf(photo, size), size.width * size.height];
  const data = new ARRAYS[dtype as keyof typeof ARRAYS](count * channels);
  const scale = isFloat(dtype) ? RANGES[range] : (pixel: number) => Math.round(pixel) - (dtype === 'int8' ? 128 : 0);
  for (let i = 0; i < count; i++) {
    const grey = 0.299 * pixels[4 * i] + 0.587 * pixels[4 * i + 1] + 0.114 * pixels[4 * i + 2];
    for (let c = 0; c < channels; c++) {
      data[channelsFirst ? c * count + i : i * channels + c] = scale(channels === 1 ? grey : pixels[4 * i + c], c);
    }
  }
  const sizes = channelsFirst ? [channels, size.height, size.width] : [size.height, size.width, channels];
  return { shape: shape.length === 4 ? [1, ...sizes] : sizes, dtype, data };
}

// What `tf.browser.fromPixels` takes: an image, a video, a canvas, or RGBA bytes.
import type { FromPixelsInputs } from '@tensorflow/tfjs-core';

export type Picture = FromPixelsInputs['pixels'];

export const sizeOfPicture = (picture: Picture): [height: number, width: number] =>
  'videoWidth' in picture ? [picture.videoHeight, picture.videoWidth] : [picture.height, picture.width];

export function drawnAtItsSize(picture: Picture & CanvasImageSource): OffscreenCanvasRenderingContext2D {
  const [height, width] = sizeOfPicture(picture);
  const context = new OffscreenCanvas(width, height).getContext('2d') as OffscreenCanvasRenderingContext2D;
  context.drawImage(picture, 0, 0, width, height);
  return context;
}

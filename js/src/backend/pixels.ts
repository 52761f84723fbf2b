// The two kernels that touch a canvas. The engine converts the values.
import type { DrawAttrs, FromPixelsAttrs, FromPixelsInputs, TensorInfo } from '@tensorflow/tfjs-core';
import type { WeftBackend } from './backend';
import { Bytes, type Kernel } from './calls';
import { drawnAtItsSize, sizeOfPicture, type Picture } from './picture';

function bytesOf(picture: Picture): Uint8Array | Uint8ClampedArray {
  if ('data' in picture) return picture.data;
  const [height, width] = sizeOfPicture(picture);
  const drawn = 'getContext' in picture ? picture.getContext('2d') : null;
  return (drawn ?? drawnAtItsSize(picture)).getImageData(0, 0, width, height).data;
}

export function fromPixels(native: Kernel, backend: WeftBackend): Kernel<FromPixelsInputs, FromPixelsAttrs> {
  return ({ pixels }, { numChannels }) => {
    const uploaded = backend.uploadPicture?.(pixels, numChannels);
    if (uploaded !== undefined) return uploaded;
    const data = bytesOf(pixels);
    const [height, width] = sizeOfPicture(pixels);
    const rgba = new Bytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    return native({}, { rgba, width, height, numChannels });
  };
}

export function draw(native: Kernel, backend: WeftBackend): Kernel<{ image: TensorInfo }, DrawAttrs> {
  return ({ image }, { canvas, options }) => {
    const { contextType = '2d', contextAttributes } = options?.contextOptions ?? {};
    // TF.js's own GPU back end ignores the type too.
    if (contextType !== '2d' && !backend.readsFromDevice)
      throw new Error(`Context type ${contextType} is not supported: weft draws on a 2d context.`);
    const context = canvas.getContext('2d', contextAttributes) as CanvasRenderingContext2D | null;
    if (context === null) throw new Error('Could not get the context with 2d type.');
    const rgba = native({ image }, { alpha: options?.imageOptions?.alpha || 1 }) as TensorInfo;
    try {
      const rendered = 'drawImage' in context ? backend.renderPicture?.(rgba) : undefined;
      const values = rendered ? undefined : new Uint8ClampedArray(backend.readSync(rgba.dataId) as Int32Array);
      [canvas.height, canvas.width] = rgba.shape;
      if (rendered) context.drawImage(rendered, 0, 0);
      if (values) context.putImageData(new ImageData(values, canvas.width, canvas.height), 0, 0);
    } finally {
      backend.disposeData(rgba.dataId);
    }
    return image;
  };
}

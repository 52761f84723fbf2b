// The two kernels that touch a canvas. The engine converts the values.
import type { DrawAttrs, FromPixelsAttrs, FromPixelsInputs, TensorInfo } from '@tensorflow/tfjs-core';
import type { WeftBackend } from './backend';
import { Bytes } from './calls';
import type { Kernel } from './kernels';

type Pixels = Pick<ImageData, 'width' | 'height'> & { data: Uint8Array | Uint8ClampedArray };

function pixelsOf(source: FromPixelsInputs['pixels']): Pixels {
  if ('data' in source) return source;
  const [width, height] =
    'videoWidth' in source ? [source.videoWidth, source.videoHeight] : [source.width, source.height];
  const drawn = 'getContext' in source ? source.getContext('2d') : null;
  if (drawn !== null) return { width, height, data: drawn.getImageData(0, 0, width, height).data };
  const context = new OffscreenCanvas(width, height).getContext('2d') as OffscreenCanvasRenderingContext2D;
  context.drawImage(source, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

export function fromPixels(native: Kernel): Kernel<FromPixelsInputs, FromPixelsAttrs> {
  return ({ pixels }, { numChannels }) => {
    const { data, width, height } = pixelsOf(pixels);
    const rgba = new Bytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    return native({}, { rgba, width, height, numChannels });
  };
}

export function draw(native: Kernel, backend: WeftBackend): Kernel<{ image: TensorInfo }, DrawAttrs> {
  return ({ image }, { canvas, options }) => {
    const { contextType = '2d', contextAttributes } = options?.contextOptions ?? {};
    if (contextType !== '2d')
      throw new Error(`Context type ${contextType} is not supported: weft draws on a 2d context.`);
    const context = canvas.getContext('2d', contextAttributes) as CanvasRenderingContext2D | null;
    if (context === null) throw new Error('Could not get the context with 2d type.');
    const { dataId, shape } = native({ image }, { alpha: options?.imageOptions?.alpha || 1 }) as TensorInfo;
    const rgba = new Uint8ClampedArray(backend.readSync(dataId) as Int32Array);
    backend.disposeData(dataId);
    [canvas.height, canvas.width] = shape;
    context.putImageData(new ImageData(rgba, canvas.width, canvas.height), 0, 0);
    return image;
  };
}

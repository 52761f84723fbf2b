// The codecs of `tf.node`. Pictures are int32 tensors of [height, width, channels], with values from 0 to 255.
import type { Tensor, Tensor3D, Tensor4D } from '@tensorflow/tfjs';
import { Bytes, type Attributes } from '../backend/calls';
import { weftBackend } from '../backend/active';

interface DecodeOptions {
  format?: 'JPEG' | 'PNG' | 'BMP' | 'GIF';
  channels?: number;
  ratio?: number;
  fancyUpscaling?: boolean;
  tryRecoverTruncated?: boolean;
  acceptableFraction?: number;
  dctMethod?: string;
  expandAnimations?: boolean;
  dtype?: string;
}

function decode<T extends Tensor>(contents: Uint8Array, { dtype = 'int32', ...options }: DecodeOptions): T {
  if (dtype !== 'int32') throw new Error('decodeImage could only return Tensor of type `int32` for now.');
  if (!ArrayBuffer.isView(contents)) throw new TypeError('The image must be a Uint8Array or a Buffer.');
  const bytes = new Bytes(new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength));
  const backend = weftBackend();
  return backend.toTensors(backend.invoke('DecodeImage', { ...options, contents: bytes }).tensors)[0] as T;
}

async function encode(service: string, image: Tensor3D, options: Attributes): Promise<Uint8Array> {
  const backend = weftBackend();
  return backend.takeBytes((await backend.invokeAsync(service, options, { image })).tensors[0]);
}

/**
 * `channels` is 1, 3 or 4, or 0 for what the file has. A GIF gives all its frames unless `expandAnimations` is false.
 */
export function decodeImage(
  contents: Uint8Array,
  channels = 0,
  dtype = 'int32',
  expandAnimations = true,
): Tensor3D | Tensor4D {
  return decode(contents, { channels, dtype, expandAnimations });
}

/** `ratio` shrinks the picture by 1, 2, 4 or 8. */
export function decodeJpeg(
  contents: Uint8Array,
  channels = 0,
  ratio = 1,
  fancyUpscaling = true,
  tryRecoverTruncated = false,
  acceptableFraction = 1,
  dctMethod = '',
): Tensor3D {
  return decode(contents, {
    format: 'JPEG',
    channels,
    ratio,
    fancyUpscaling,
    tryRecoverTruncated,
    acceptableFraction,
    dctMethod,
  });
}

export function decodePng(contents: Uint8Array, channels = 0, dtype = 'int32'): Tensor3D {
  return decode(contents, { format: 'PNG', channels, dtype });
}

export function decodeBmp(contents: Uint8Array, channels = 0): Tensor3D {
  return decode(contents, { format: 'BMP', channels });
}

/** Gives [frames, height, width, 3]. */
export function decodeGif(contents: Uint8Array): Tensor4D {
  return decode(contents, { format: 'GIF', expandAnimations: true });
}

export async function encodeJpeg(
  image: Tensor3D,
  format: '' | 'grayscale' | 'rgb' = '',
  quality = 95,
  progressive = false,
  optimizeSize = false,
  chromaDownsampling = true,
  densityUnit: 'in' | 'cm' = 'in',
  xDensity = 300,
  yDensity = 300,
  xmpMetadata = '',
): Promise<Uint8Array> {
  if (format !== '' && image.shape[2] !== { grayscale: 1, rgb: 3 }[format]) {
    throw new Error(`encodeJpeg: the format '${format}' does not fit an image of shape [${image.shape}]`);
  }
  const options = {
    quality,
    progressive,
    optimizeSize,
    chromaDownsampling,
    densityUnit,
    xDensity,
    yDensity,
    xmpMetadata,
  };
  return encode('EncodeJpeg', image, options);
}

/** `compression` is zlib's level, from 0 to 9, or -1 for its default. */
export function encodePng(image: Tensor3D, compression = 1): Promise<Uint8Array> {
  return encode('EncodePng', image, { compression });
}

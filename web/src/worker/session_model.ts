// ONNX and TFLite files, through `weft/onnx`, which loads with the first of them.
import type { InferenceSession, Tensor } from 'onnxruntime-common';
import { baseName, type Upload } from '../messages';
import { currentBackend } from './backends';
import type { ModelSource, Output, PictureModel } from './picture_model';

/** What exporters call an ONNX model's external data. They also name a file after each weight. */
const EXTERNAL_DATA = /(data(_\d+)?|\.bin|\.pb|weights?|bias|(^|\/)onnx__[^/]*)$/i;

function toOutput([name, { dims, type, data }]: [string, Tensor]): Output {
  const isWide = data instanceof BigInt64Array || data instanceof BigUint64Array;
  return { name, shape: dims, dtype: type, data: isWide ? Array.from(data, Number) : (data as ArrayLike<number>) };
}

async function load(bytes: Uint8Array, options: InferenceSession.SessionOptions): Promise<PictureModel> {
  const ort = await import('weft/onnx');
  const onGpu = currentBackend() === 'weft-webgpu';
  const executionProviders = [onGpu ? 'webgpu' : 'wasm'];
  const session = await ort.InferenceSession.create(bytes, { ...options, executionProviders });
  return {
    inputs: (session.inputMetadata as InferenceSession.TensorValueMetadata[]).map(({ shape, type }) => ({
      shape: shape.map((size) => (typeof size === 'number' ? size : -1)),
      dtype: type,
    })),
    backend: onGpu ? 'weft-webgpu' : 'weft',
    async run({ dtype, data, shape }) {
      const input = new ort.Tensor(dtype as 'float32', data as Float32Array, shape);
      return Object.entries(await session.run({ [session.inputNames[0]]: input })).map(toOutput);
    },
    dispose: () => session.release(),
  };
}

export async function sessionSource(model: Upload, uploads: Upload[]): Promise<ModelSource> {
  const bytes = new Uint8Array(await model.file.arrayBuffer());
  const format = /\.onnx$/i.test(model.path) ? 'ONNX' : 'TFLite';
  // A session takes any other bytes for ONNX.
  if (format === 'TFLite' && (await model.file.slice(4, 8).text()) !== 'TFL3') {
    throw new Error('it is damaged, or is not a TFLite model: it lacks the identifier TFL3.');
  }
  const folder = model.path.slice(0, -baseName(model.path).length);
  const external = uploads.filter(
    ({ path }) => format === 'ONNX' && path.startsWith(folder) && EXTERNAL_DATA.test(path),
  );
  const externalData = external.map(({ path, file }) => ({ path: path.slice(folder.length), data: file }));
  return {
    format,
    usedPaths: [model, ...external].map(({ path }) => path),
    rescales: false,
    needsWeft: true,
    load: () => load(bytes, { externalData }),
  };
}

// Model files, which the engine reads and writes as the command does, under the same locks.
import type { io } from '@tensorflow/tfjs';
import { weftBackend } from '../backend/active';
import { Bytes } from '../backend/calls';
import { isKerasFile } from '../keras/file_names';
import { artifactsOf, takeModel, toByteArtifacts, type TensorArtifacts } from '../models/weights';
import { plainUrlOf } from '../tfjs/handlers';

/** Keras's files and TensorFlow's, which the engine turns into TF.js's form. */
export const isForeign = (path: string) => isKerasFile(path) || /\.pb$/i.test(path);

/** Each weight goes straight into its tensor. */
export async function readTensors(path: string, foreign = isForeign(path)): Promise<TensorArtifacts> {
  return takeModel((await weftBackend().invokeAsync(foreign ? 'ImportModel' : 'ReadModel', { path })).tensors);
}

export async function readBytes(path: string, foreign = isForeign(path)): Promise<io.ModelArtifacts> {
  if (foreign) return toByteArtifacts(await readTensors(path, foreign));
  const backend = weftBackend();
  const [json, data] = (await backend.invokeAsync('ReadPackedModel', { path })).tensors;
  const [artifacts, weightData] = [artifactsOf(backend.takeJson(json)), backend.takeBytes(data).buffer];
  return artifacts.weightSpecs ? { ...artifacts, weightData } : artifacts;
}

export async function writeModel(folder: string, fields: object, specs: io.WeightsManifestEntry[], data: Uint8Array) {
  const attributes = { folder, fields: Bytes.json(fields), specs: Bytes.json(specs), data: new Bytes(data) };
  await weftBackend().invokeAsync('WriteModel', attributes);
}

/** For TF.js's handler of HTTP, which reads only a `model.json`. */
export function downloadForeignModel(handler: object): Promise<io.ModelArtifacts> | undefined {
  const url = plainUrlOf(handler);
  if (url === undefined || !URL.canParse(url)) return undefined;
  const { protocol, pathname } = new URL(url);
  return ['http:', 'https:'].includes(protocol) && isForeign(pathname) ? readBytes(url, true) : undefined;
}

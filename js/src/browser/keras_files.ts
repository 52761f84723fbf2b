// `.keras` and `.h5` files in a page. Their reader is a script of its own, which loads when the first such file does.
import type { io } from '@tensorflow/tfjs-core';
import { startEngine, weftBackend } from '../backend/active';
import { Bytes } from '../backend/calls';
import { isKerasFile } from '../keras/file_names';
import { takeModel, toByteArtifacts } from '../models/weights';
import { sourceOf } from '../tfjs/handlers';
import type { KerasRequest } from '../wasm/keras_reader';
import { besideThisScript, unpack, workerFrom } from './embedded';

/** True in the bundle for a script tag. */
declare const WEFT_IS_SCRIPT: boolean;

/** Far more than a sound file needs, as in src/keras_reader/protocol.h. */
const timeoutMs = (bytes: number) => 30_000 + (24_000 * bytes) / 2 ** 20;

async function runReader(file: Uint8Array): Promise<Uint8Array> {
  const reader: typeof import('./keras_bundle') = await (WEFT_IS_SCRIPT
    ? import(besideThisScript('weft-keras.mjs'))
    : import('./keras_bundle.js'));
  const request: KerasRequest = {
    binary: await unpack(reader.binary),
    file,
    environment: { WEFT_READS_KERAS_FILE: '1' },
  };
  const worker = workerFrom(reader.workerScript);
  let timer;
  try {
    const answer = await new Promise<Blob>((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = ({ message }) => reject(new Error(`The worker that reads Keras files has failed: ${message}`));
      timer = setTimeout(resolve, timeoutMs(file.length), new Blob());
      worker.postMessage(request);
    });
    return new Uint8Array(await answer.arrayBuffer());
  } finally {
    clearTimeout(timer);
    worker.terminate();
  }
}

async function loadKerasFile(name: string, contents: Promise<ArrayBuffer>): Promise<io.ModelArtifacts> {
  const [answer] = await Promise.all([contents.then((bytes) => runReader(new Uint8Array(bytes))), startEngine()]);
  const backend = weftBackend();
  return toByteArtifacts(takeModel(backend.invoke('ImportKerasAnswer', { name, answer: new Bytes(answer) }).tensors));
}

/** For TF.js's handlers of HTTP and of a page's files, which read only a `model.json`. */
export function loadIfKerasFile(handler: object): Promise<io.ModelArtifacts> | undefined {
  const source = sourceOf(handler);
  return source && isKerasFile(source.name) ? loadKerasFile(source.name, source.read()) : undefined;
}

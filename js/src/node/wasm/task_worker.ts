// The script of a worker that does one thing which the engine waits for.
import { workerData, type MessagePort } from 'node:worker_threads';
import { brotliDecompressSync } from 'node:zlib';
import { readKerasFile } from '../../wasm/keras_reader';
import { httpGet, type HttpGet } from './http';

/** As Brotli in base64. scripts/build-wasm.ts defines it. */
declare const WEFT_KERAS_READER: string;

export type Task =
  ({ kind: 'http' } & HttpGet) | { kind: 'keras'; file: Uint8Array; environment: Record<string, string> };
/** The parts of the reply, or a message. */
export type Outcome = (string | Uint8Array)[] | string;

export interface TaskData {
  task: Task;
  port: MessagePort;
  finished: Int32Array;
}

async function perform(task: Task): Promise<Outcome> {
  if (task.kind === 'http') return httpGet(task);
  return readKerasFile({ ...task, binary: brotliDecompressSync(Buffer.from(WEFT_KERAS_READER, 'base64')) });
}

const { task, port, finished } = workerData as TaskData;
void perform(task)
  .then((outcome) => port.postMessage(outcome))
  .catch((error: Error) => port.postMessage(error.message))
  .finally(() => {
    Atomics.store(finished, 0, 1);
    Atomics.notify(finished, 0);
  });

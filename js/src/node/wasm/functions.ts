// What the module asks of Node, on whichever thread it runs.
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type { Heap } from '../../wasm/heap';
import type { HostFunctions, Reply } from '../../wasm/host';
import { fileFunctions } from './files';
import { tryLock, unlock } from './locks';
import type { Outcome, Task, TaskData } from './task_worker';

export interface HostSettings {
  cores: number;
  taskScript: string;
}

/** The reader's allowance is in seconds of a native processor's time. */
const MS_PER_ALLOWED_SECOND = 6000;

/** Waits for a worker, since the engine cannot await. A task that takes too long gives nothing. */
function runTask(script: string, task: Task, timeoutMs = Infinity): (string | Uint8Array)[] {
  const { port1, port2 } = new MessageChannel();
  const workerData: TaskData = { task, port: port2, finished: new Int32Array(new SharedArrayBuffer(4)) };
  const worker = new Worker(script, { eval: true, execArgv: [], workerData, transferList: [port2] });
  Atomics.wait(workerData.finished, 0, 0, timeoutMs);
  const outcome: Outcome = receiveMessageOnPort(port1)?.message ?? [];
  port1.close();
  void worker.terminate();
  if (typeof outcome === 'string') throw new Error(outcome);
  return outcome;
}

export function nodeFunctions(heap: Heap, reply: Reply, { cores, taskScript }: HostSettings): HostFunctions {
  return {
    ...fileFunctions(heap, reply),
    cores: () => cores,
    hasWindowsPaths: () => process.platform === 'win32',
    tryLock: (folder) => tryLock(heap.cString(folder)),
    unlock,
    runChild: (variables, input, bytes, seconds) =>
      reply.attempt(() => {
        const lines = heap.cString(variables).matchAll(/^(\w+)=(.*)$/gm);
        const environment = Object.fromEntries(Array.from(lines, ([, name, value]) => [name, value]));
        const task: Task = { kind: 'keras', environment, file: heap.bytes(input, bytes) };
        reply.set(runTask(taskScript, task, seconds * MS_PER_ALLOWED_SECOND));
      }),
    parseUrl: (url, base) =>
      reply.attempt(() => {
        const { href, origin, pathname } = new URL(heap.cString(url), heap.cString(base) || undefined);
        reply.set(JSON.stringify({ href, origin, pathname }));
      }),
    httpGet: (url, timeoutSeconds, mostBytes) =>
      reply.attempt(() =>
        reply.set(runTask(taskScript, { kind: 'http', url: heap.cString(url), timeoutSeconds, mostBytes })),
      ),
  };
}

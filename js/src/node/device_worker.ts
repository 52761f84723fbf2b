// The script of the worker behind `RemoteDevice`.
import { parentPort, workerData, type MessagePort } from 'node:worker_threads';
import type { WebGpuDeviceInfo } from '../webgpu/device';
import { Executor } from '../webgpu/executor';
import type { Answer, DeviceWorkerData, Request } from './remote_device';

const parent = parentPort as MessagePort;
const { port, answered } = workerData as DeviceWorkerData;

function wakeCaller(): void {
  Atomics.store(answered, 0, 1);
  Atomics.notify(answered, 0);
}

async function serve(): Promise<void> {
  const { create, globals } = await import('webgpu').catch((cause: Error) => {
    throw new Error(`WebGPU under Node needs the package 'webgpu': ${cause.message}`);
  });
  // The implementation lives as long as this object does.
  const gpu = create([]);
  Object.assign(globalThis, globals, { gpu });
  const executor = await Executor.open(gpu);

  parent.on('message', async (request: Request | 'idle') => {
    if (request === 'idle') return executor.idle().finally(wakeCaller);
    const { commands, read } = request;
    for (const command of commands) executor.send(command);
    if (read === undefined) return;
    const result = await executor.read(read.buffer, read.size).catch((error: Error) => error.message);
    const answer: Answer = { id: read.id, result };
    (read.id === undefined ? port : parent).postMessage(answer, typeof result === 'string' ? [] : [result.buffer]);
    if (read.id === undefined) wakeCaller();
  });
  parent.postMessage({ adapter: executor.adapter, limits: executor.limits } satisfies WebGpuDeviceInfo);
}

void serve();

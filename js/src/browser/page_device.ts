import type { Command, DeviceClient } from '../webgpu/device';
import { Executor } from '../webgpu/executor';
import { CanvasReader } from './canvas_reader';

/** The device of a page or a web worker, on its own thread. */
export async function openPageDevice(): Promise<DeviceClient> {
  if (navigator.gpu === undefined) throw new Error('This browser has no WebGPU, or the page is not a secure context.');
  const executor = await Executor.open(navigator.gpu);
  let canvas: CanvasReader | undefined;
  return {
    adapter: executor.adapter,
    limits: executor.limits,
    send: (command: Command) => executor.send(command),
    read: (buffer, size) => executor.read(buffer, size),
    readSync(buffer, size) {
      const source = executor.bufferNow(buffer);
      return (canvas ??= new CanvasReader(executor.device)).read(source, size);
    },
    local: executor,
  };
}

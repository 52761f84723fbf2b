// The device of src/wasm/host_device.cpp.
import type { DeviceClient, GpuCounts } from '../webgpu/device';
import type { Heap } from './heap';
import type { Host, Reply } from './host';

export function gpuFunctions(heap: Heap, reply: Reply, device: DeviceClient, counts: GpuCounts): Host {
  const lengths = new Map<number, number>();
  return {
    createBuffer: (buffer: number, size: number) => device.send({ kind: 'createBuffer', buffer, size }),
    destroyBuffer: (buffer: number) => device.send({ kind: 'destroyBuffer', buffer }),
    writeBuffer: (buffer: number, data: number, size: number) =>
      device.send({ kind: 'write', buffer, data: heap.copy(data, size) }),
    readBuffer: (buffer: number, data: number, size: number) =>
      reply.attempt(() => heap.bytes(data, size).set(device.readSync(buffer, size))),
    copyBuffer: (from: number, to: number, offset: number, size: number) =>
      device.send({ kind: 'copy', from, to, offset, size }),
    addDispatch: (
      ...[program, source, sourceSize, groupsX, groupsY, slots, slotCount, uniformOffset, uniformSize]: number[]
    ) => {
      lengths.set(program, (lengths.get(program) ?? 0) + 1);
      device.send({
        kind: 'addDispatch',
        program,
        source: heap.text(source, sourceSize),
        groups: [groupsX, groupsY],
        slots: heap.copyWords(slots, slotCount),
        uniforms: uniformSize === 0 ? undefined : { offset: uniformOffset, size: uniformSize },
      });
    },
    runProgram: (program: number, buffers: number, count: number) => {
      counts.submissions++;
      counts.dispatches += lengths.get(program) ?? 0;
      device.send({ kind: 'run', program, buffers: heap.copyWords(buffers, count) });
    },
    destroyProgram: (program: number) => {
      lengths.delete(program);
      device.send({ kind: 'destroyProgram', program });
    },
  };
}

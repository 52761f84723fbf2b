// The device of src/wasm/webgpu_device.cpp.
import type { GpuCounts, GpuHost } from '../wasm/gpu_host';
import type { Heap } from '../wasm/heap';
import type { HostFunctions } from '../wasm/host';
import type { DeviceClient } from './device';

const VECTOR_BYTES = 16;

function functionsOf(device: DeviceClient, heap: Heap, counts: GpuCounts): HostFunctions {
  const lengths = new Map<number, number>();
  return {
    createBuffer: (buffer: number, vectors: number) =>
      device.send({ kind: 'createBuffer', buffer, size: vectors * VECTOR_BYTES }),
    destroyBuffer: (buffer: number) => device.send({ kind: 'destroyBuffer', buffer }),
    writeBuffer: (buffer: number, data: number, size: number) =>
      device.send({ kind: 'write', buffer, data: heap.copy(data, size) }),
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

export function webGpuHost(device: DeviceClient): GpuHost {
  const counts = { submissions: 0, dispatches: 0 };
  const { bufferBytes, storageBuffers, float16 } = device.limits;
  return {
    counts,
    attach: (exports) => exports.weft_attach_webgpu(bufferBytes, storageBuffers, float16),
    functions: (heap) => functionsOf(device, heap, counts),
    read: (buffer, size) => device.read(buffer, size),
    readSync: (buffer, size) => device.readSync(buffer, size),
  };
}

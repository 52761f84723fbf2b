// The script of a worker that is one of the module's threads. The runtime starts by itself there.
import 'emscripten-runtime';
import { Heap } from '../../wasm/heap';
import { Reply, type HostFunctions } from '../../wasm/host';
import { nodeFunctions, type HostSettings } from './functions';

declare const weftSettings: HostSettings;

function createWeftHost(memory: WebAssembly.Memory): HostFunctions {
  const heap = new Heap(memory);
  const reply = new Reply(heap);
  return { ...reply.functions(), ...nodeFunctions(heap, reply, weftSettings) };
}

Object.assign(globalThis, { createWeftHost });

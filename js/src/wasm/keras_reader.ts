// Runs src/keras_reader. It gets a memory of its own for each file, and belongs on a worker that can be stopped.
import runtime from 'emscripten-runtime';
import { Heap } from './heap';
import { Reply } from './host';
import { createMemory, instantiate, PAGES_IN_4_GIB } from './instantiate';

export interface KerasRequest {
  binary: Uint8Array<ArrayBuffer>;
  file: Uint8Array;
  environment: Record<string, string>;
}

const PAGE_BYTES = 65536;
/** The reader's memory: a fixed part for HDF5 itself, and a multiple of the file's size, as it may be compressed. */
const LEAST_BYTES = 256 << 20;
const BYTES_PER_FILE_BYTE = 64;

/** All that the reader has answered. If it crashed, the answer lacks its end, which the engine reports. */
export function readKerasFile({ binary, file, environment }: KerasRequest): Uint8Array<ArrayBuffer>[] {
  const pages = Math.ceil((LEAST_BYTES + BYTES_PER_FILE_BYTE * file.length) / PAGE_BYTES);
  const heap = new Heap(createMemory(Math.min(pages, PAGES_IN_4_GIB)));
  const reply = new Reply(heap);
  reply.set(file);
  const answer: Uint8Array<ArrayBuffer>[] = [];
  const host = {
    ...reply.functions(),
    writeToParent: (data: number, bytes: number) => answer.push(heap.copy(data, bytes)),
  };
  const module = new WebAssembly.Module(binary);
  try {
    instantiate({ runtime, module }, { memory: heap.memory, host, environment });
  } catch (error) {
    // These two mean a broken build. Any other is a crash on a damaged file: a trap, a C++ exception or a full stack.
    if (error instanceof WebAssembly.LinkError || error instanceof TypeError) throw error;
  }
  return answer;
}

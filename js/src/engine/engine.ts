/**
 * One context of the C interface in src/capi/include/weft/c_api.h, which documents the words and the tickets.
 * Everything above this is the same for the Node addon and for WebAssembly. A failure throws the engine's message.
 */
export interface Engine {
  table(): string;
  /** Leaves the results in `words` and gives their length or, if they do not fit, gives them in a new array. */
  call(row: number, words: Float64Array, length: number): number | Float64Array;
  write(type: number, shape: Float64Array, rank: number, elements: Float32Array | Int32Array | Uint8Array): number;
  read(handle: number): ArrayBuffer;
  /** Where `read` would have to wait for a device, this computes a value and brings it to the host first. */
  fetch?(handle: number): Promise<void>;
  release(handle: number): void;
  /** Tells the garbage collector how many more bytes, or fewer, small objects keep alive in the engine. */
  adjustExternalMemory?(change: number): void;

  flush(): number;
  /** Gives the task's handle and its ticket. */
  callLater(row: number, words: Float64Array, length: number): Float64Array;
  drain(ticket: number): void;
  /** Like `drain`, but on another thread if there is one. */
  drainAsync(ticket: number): Promise<void>;
  /** Present only until the engine has Keras's layers, which a page loads on demand. */
  loadKerasLayers?(): Promise<void>;
}

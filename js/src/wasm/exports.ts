/** What the module exports. Pointers are numbers, and a C struct is passed as a pointer to it. */
export interface Exports {
  malloc(bytes: number): number;
  free(pointer: number): void;

  // src/capi/include/weft/c_api.h
  weft_create(): number;
  weft_error(context: number): number;
  weft_table(): number;
  weft_call(context: number, row: number, words: number, results: number): number;
  weft_write(context: number, type: number, shape: number, elements: number, handle: number): number;
  weft_read(context: number, handle: number, elements: number): number;
  weft_release(context: number, handle: number): number;
  weft_flush(context: number, ticket: number): number;
  weft_call_later(context: number, row: number, words: number, task: number, ticket: number): number;
  weft_drain(context: number, ticket: number): void;

  // src/wasm
  weft_locate(context: number, handle: number, bytes: number): number;
  weft_attach_gpu(bufferBytes: number, storageBuffers: number): void;
  weft_refuse_io(): never;
  weft_thread_stack(thread: number, bounds: number): void;
  weft_thread_main(start: number, argument: number): void;

  // Emscripten's C library
  __wasm_call_ctors(): void;
  _emscripten_thread_init(
    thread: number,
    isMain: number,
    isRuntime: number,
    canBlock: number,
    stackBytes: number,
    profiling: number,
  ): void;
  _emscripten_tls_init(): void;
  emscripten_stack_set_limits(high: number, low: number): void;
  _emscripten_stack_restore(pointer: number): void;
}

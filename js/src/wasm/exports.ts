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
  weft_attach_webgpu(bufferBytes: number, storageBuffers: number, float16: boolean): void;
  /** Only in the module for TF.js in a page. */
  weft_attach_webgl?(textureSize: number, textureUnits: number, targets: number): void;
  weft_locate(context: number, handle: number, buffer: number): number;
  weft_create_on_gpu(context: number, type: number, elements: number, results: number): number;
  weft_begin_wait(context: number, wait: number): number;
  weft_end_wait(wait: number): void;
  weft_try_drain(context: number, wait: number, ticket: number, wanted: number): number;
  weft_try_fetch(context: number, wait: number, handle: number, wanted: number): number;
  weft_expect_bytes(context: number, wait: number, place: number): number;
  /** Only under Node. */
  weft_drain_later?(context: number, ticket: number, token: number): number;
}

// dist/weft-keras.mjs. scripts/build-wasm.ts defines these.
declare const WEFT_KERAS_READER: string;
declare const WEFT_KERAS_WORKER: string;

/** As xz in base64. */
export const binary = WEFT_KERAS_READER;
export const workerScript = WEFT_KERAS_WORKER;

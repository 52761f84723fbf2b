// dist/weft-layers.mjs. scripts/build-wasm.ts defines these.
declare const WEFT_MODULES: string;
declare const WEFT_BASELINE_BYTES: number;

/** Both forms, as xz in base64. */
export const modules = WEFT_MODULES;
export const baselineBytes = WEFT_BASELINE_BYTES;

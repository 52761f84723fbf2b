// What the page and its worker tell each other.

export const BACKEND_LABELS = {
  weft: 'weft, WebAssembly',
  wasm: 'TF.js, WebAssembly',
  'weft-webgpu': 'weft, WebGPU',
  webgpu: 'TF.js, WebGPU',
  'weft-webgl': 'weft, WebGL',
  webgl: 'TF.js, WebGL',
};
export type BackendName = keyof typeof BACKEND_LABELS;
export const isWeft = (backend: BackendName) => backend.startsWith('weft');

/** A file that the user gave, with its path from the top of what was dropped. */
export interface Upload {
  path: string;
  file: File;
}

export type PixelRange = 'unit' | 'signed' | 'bytes' | 'imagenet';

export interface Job {
  photo: ImageBitmap;
  range: PixelRange;
  labels: string[];
}

export interface Bar {
  label: string;
  /** From 0 to 1. */
  share: number;
  text: string;
  colour?: string;
  marked?: boolean;
}

/** One way to show an output. `saved` is a PNG file, which is shown too, or a JSON file. */
export interface View {
  caption: string;
  saved: Blob;
  bars?: Bar[];
  text?: string;
}

export interface Epoch {
  loss: number;
  stepMs: number;
  /** What the model predicts over the whole square. */
  regions: ImageData;
}

export type Request = { name: string; args: unknown[] } | 'interrupt';
export type Reply = { result: unknown } | { error: string } | { progress: unknown };

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
export const baseName = (path: string) => path.slice(path.lastIndexOf('/') + 1);

import { readFile } from 'node:fs/promises';
import type { Engine } from '../engine/engine';
import { loadAddon } from '../node/addon';
import type { Platform } from './platform';

let engine: Engine | undefined;

export const nodePlatform: Platform = {
  // The engine has one device for the whole process, and `cpu` stands for that one too.
  providers: () => (process.env.WEFT_BACKEND === 'cuda' ? ['cuda', 'cpu'] : ['cpu']),
  async openEngine() {
    if (process.env.WEFT_ENGINE?.toLowerCase() === 'wasm') {
      throw new Error("weft/onnx needs weft's native engine, but WEFT_ENGINE is wasm.");
    }
    return (engine ??= loadAddon());
  },
  read: (path) => readFile(path),
  opensFiles: true,
};

import { readFile } from 'node:fs/promises';
import { loadEngine } from '../node/load_engine';
import { WasmEngine } from '../wasm/wasm_engine';
import type { Platform } from './platform';
import { Services } from './services';

let services: Services | undefined;

export const nodePlatform: Platform = {
  // The engine has one device for the whole process, and `cpu` stands for that one too.
  providers: () => (process.env.WEFT_BACKEND === 'cuda' ? ['cuda', 'cpu'] : ['cpu']),
  open: async () => (services ??= new Services(loadEngine('weft-onnx.wasm'))),
  read: (path) => readFile(path),
  opensFiles: ({ engine }) => !(engine instanceof WasmEngine),
};

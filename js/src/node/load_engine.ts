import { isMainThread } from 'node:worker_threads';
import type { Engine } from '../engine/engine';
import { WasmEngine } from '../wasm/wasm_engine';
import { loadAddon } from './addon';
import { loadModule, nodePlatform } from './wasm/platform';

let hasWarned = false;

/** The addon, or WebAssembly where that cannot load. `WEFT_ENGINE` insists on one of them. */
export function loadEngine(): Engine {
  const wanted = process.env.WEFT_ENGINE?.toLowerCase() ?? '';
  if (!['', 'native', 'wasm'].includes(wanted))
    throw new Error(`WEFT_ENGINE: expected native or wasm, got "${wanted}"`);
  try {
    if (wanted !== 'wasm') return loadAddon();
  } catch (error) {
    if (wanted === 'native') throw error;
    const cause = (error as Error).message.replace(/\s+/g, ' ').replace(/\.? ?$/, '');
    if (isMainThread && !hasWarned) {
      console.warn(`weft runs on WebAssembly, which is slower: ${cause}. WEFT_ENGINE=wasm silences this.`);
    }
    hasWarned = true;
  }
  return WasmEngine.start(loadModule(), nodePlatform());
}

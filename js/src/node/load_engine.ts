import { isMainThread } from 'node:worker_threads';
import type { Engine } from '../engine/engine';
import type { Platform } from '../wasm/system';
import { WasmEngine } from '../wasm/wasm_engine';
import { loadAddon } from './addon';
import { hasNativeFile, PLATFORM } from './native_files';
import { loadModule, nodePlatform, type ModuleFile } from './wasm';

/** The addon, or WebAssembly where the package has none. `WEFT_ENGINE` insists on one of them. */
export function loadEngine(module: ModuleFile, fingerprint?: Platform['fingerprint']): Engine {
  const wanted = process.env.WEFT_ENGINE?.toLowerCase() ?? '';
  if (!['', 'native', 'wasm'].includes(wanted))
    throw new Error(`WEFT_ENGINE: expected native or wasm, got "${wanted}"`);
  if (wanted === 'native' || (wanted === '' && hasNativeFile('weft.node'))) return loadAddon();
  if (wanted === '' && isMainThread) {
    console.warn(`weft has no native binary for ${PLATFORM}, and runs on WebAssembly. WEFT_ENGINE=wasm silences this.`);
  }
  return WasmEngine.start(loadModule(module), { ...nodePlatform(), fingerprint });
}

// Keras's layers and training are a fifth of the module, and most pages never need them. So their functions are a
// second module, which shares the first one's memory and table.
import { binaryForThisEngine } from '../wasm/instantiate';
import { besideThisScript, unpack } from './embedded';

/** True in the bundle for a script tag. */
declare const WEFT_IS_SCRIPT: boolean;

let compiled: Promise<WebAssembly.Module> | undefined;

async function compile(): Promise<WebAssembly.Module> {
  const bundle: typeof import('./layers_bundle') = await (WEFT_IS_SCRIPT
    ? import(besideThisScript('weft-layers.mjs'))
    : import('./layers_bundle.js'));
  return WebAssembly.compile(binaryForThisEngine(await unpack(bundle.modules), bundle.baselineBytes));
}

export function loadKerasLayers(): Promise<WebAssembly.Module> {
  return (compiled ??= compile().catch((error: Error) => {
    compiled = undefined;
    throw new Error(`A model from Keras needs weft-layers.mjs, which did not load: ${error.message}`, { cause: error });
  }));
}

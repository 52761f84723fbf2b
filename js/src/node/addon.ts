import type { Engine } from '../engine/engine';
import { checkFirstLoad } from './first_load';
import { nativeFile } from './native_files';

/** Each call gives a context of its own. */
export function loadAddon(): Engine {
  const file = nativeFile('weft.node');
  // The macOS binary is cross-compiled and untested, so it is first tried where a crash does no harm.
  if (process.platform === 'darwin') checkFirstLoad(file);
  const addon = { exports: {} };
  process.dlopen(addon, file);
  return addon.exports as Engine;
}

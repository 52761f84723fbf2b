import { resolve } from 'node:path';
import type { Engine } from '../engine/engine';
import { nativeFile } from './native_files';

/** Each call gives a context of its own. */
export function loadAddon(): Engine {
  const addon = { exports: {} };
  process.dlopen(addon, resolve(nativeFile('weft.node')));
  return addon.exports as Engine;
}

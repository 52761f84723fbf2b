import { existsSync } from 'node:fs';
import { join } from 'node:path';

type NativeName = 'weft.node' | 'weft';

export const PLATFORM = `${process.platform}-${process.arch}`;

/** `WEFT_NATIVE_DIR` names a build folder to use instead of the package's. */
const pathOf = (name: NativeName) => join(process.env.WEFT_NATIVE_DIR ?? join(__dirname, '..', PLATFORM), name);

export const hasNativeFile = (name: NativeName) => existsSync(pathOf(name));

/** The path of the addon or the command. */
export function nativeFile(name: NativeName): string {
  if (!hasNativeFile(name))
    throw new Error(`This package of weft has no binary for ${PLATFORM}: ${pathOf(name)} is missing.`);
  return pathOf(name);
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** The path of the addon or the command. `WEFT_NATIVE_DIR` names a build folder to use instead of the package's. */
export function nativeFile(name: 'weft.node' | 'weft'): string {
  const platform = `${process.platform}-${process.arch}`;
  const path = join(process.env.WEFT_NATIVE_DIR ?? join(__dirname, '..', platform), name);
  if (!existsSync(path)) throw new Error(`This package of weft has no binary for ${platform}: ${path} is missing.`);
  return path;
}

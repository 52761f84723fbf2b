// Finds the addon and the command.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { WEFT_VERSION } from '../version';

type NativeName = 'weft.node' | 'weft';

/** Not by `process.report`, which takes long in a server with open sockets. */
function hasMusl(): boolean {
  const maps = '/proc/self/maps';
  return existsSync(maps) && !/\/libc(\.so\.6|-2\.\d+\.so)/.test(readFileSync(maps, 'latin1'));
}

export const PLATFORM = `${process.platform}-${process.arch}${process.platform === 'linux' && hasMusl() ? '-musl' : ''}`;

/** In a bundle, this file is the bundle. One that is an ES module may have no `__filename`. */
const OWN_FILE = resolve(typeof __filename === 'string' ? __filename : (process.argv[1] ?? 'script'));

/** Never run. It names the binaries for tracers such as @vercel/nft, which follow this path, as bundlers do not. */
export function tracedFiles(): string {
  return `${__dirname}/traced_files.js`;
}

/** The folder of a package that holds this version of weft, as `from` would find it. */
function packageFolder(name: string, from: string): string[] {
  try {
    const manifest = createRequire(from).resolve(`${name}/package.json`);
    return JSON.parse(readFileSync(manifest, 'utf8')).version === WEFT_VERSION ? [dirname(manifest)] : [];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') return [];
    throw error;
  }
}

function* candidateFolders(): Generator<string> {
  // `make npm` puts the binaries in this package. A release has a package for each platform.
  yield join(dirname(OWN_FILE), '..', PLATFORM);
  yield* packageFolder(`weft-${PLATFORM}`, OWN_FILE);
  // A bundle lies outside the package.
  for (const folder of ['weft', '@tensorflow/tfjs-node'].flatMap((name) => packageFolder(name, OWN_FILE))) {
    yield join(folder, 'dist', PLATFORM);
    yield* packageFolder(`weft-${PLATFORM}`, join(folder, 'package.json'));
  }
}

/** The path of the addon or the command. `WEFT_NATIVE_DIR` names a build folder to use instead of the package's. */
export function nativeFile(name: NativeName): string {
  const file = name === 'weft' && process.platform === 'win32' ? 'weft.exe' : name;
  const chosen = process.env.WEFT_NATIVE_DIR;
  for (const folder of chosen ? [chosen] : candidateFolders()) {
    if (existsSync(join(folder, file))) return resolve(folder, file);
  }
  const cause = chosen ? `${join(chosen, file)} is missing` : `weft-${PLATFORM}@${WEFT_VERSION} is not installed`;
  throw new Error(`there is no native binary for ${PLATFORM}: ${cause}`);
}

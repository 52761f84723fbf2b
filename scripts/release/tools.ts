// Programs that only the checks of a release need. They are kept in the user's cache.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { run } from '../run';

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'weft/tools');

/** Gives a folder, which `fill` has filled once. */
export function cached(name: string, fill: (folder: string) => void): string {
  const folder = join(CACHE, name.replace(/[^\w.-]+/g, '_'));
  if (existsSync(join(folder, 'complete'))) return folder;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  fill(folder);
  writeFileSync(join(folder, 'complete'), '');
  return folder;
}

/** Gives their `node_modules`. They may be for another system. */
export function npmTools(...packages: string[]): string {
  const flags = ['--force', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel', 'error'];
  return join(
    cached(packages.join(), (folder) => run('npm', 'install', '--prefix', folder, ...flags, ...packages)),
    'node_modules',
  );
}

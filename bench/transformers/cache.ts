// Keeps peers and models in the user's cache.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../scripts/run';
import { PEERS } from '../cpu/places';

export const CACHE = join(PEERS, '../transformers');

/** The cache's folder `name`, after `fill` has filled it if no earlier run finished doing so. */
export async function cached(name: string, fill: (folder: string) => void | Promise<void>): Promise<string> {
  const folder = join(CACHE, name);
  const stamp = join(folder, '.complete');
  if (existsSync(stamp)) return folder;
  console.error(`Fetching ${name} into ${CACHE}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  await fill(folder);
  writeFileSync(stamp, '');
  return folder;
}

/** Returns the package's folder. */
export async function installNpm(name: string, version: string): Promise<string> {
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel', 'error'];
  const folder = await cached(`${name}-${version}`, (folder) =>
    run('npm', 'install', ...flags, '--prefix', folder, `${name}@${version}`),
  );
  return join(folder, 'node_modules', name);
}

/** Returns a Python that has just these packages. */
export async function installPython(...requirements: string[]): Promise<string> {
  const folder = await cached(requirements.join('-').replaceAll('==', '-'), (folder) => {
    run('python3', '-m', 'venv', folder);
    run(join(folder, 'bin/pip'), 'install', '--quiet', '--no-deps', '--disable-pip-version-check', ...requirements);
  });
  return join(folder, 'bin/python');
}

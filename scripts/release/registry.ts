// A registry on loopback that has the packages of a release. It passes other names on to npm's usual registry.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { outputOf, root, run } from '../run';
import { npmTools } from './tools';

export interface Registry {
  /** The text of an `.npmrc` that uses it. */
  settings: string;
  stop(): void;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function startRegistry(folder: string): Promise<Registry> {
  const verdaccio = join(npmTools('verdaccio@6.2.1'), '.bin/verdaccio');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const own = { access: '$all', publish: '$all' };
  const config = {
    storage: 'storage',
    max_body_size: '200mb',
    uplinks: { usual: { url: outputOf('npm', 'config', 'get', 'registry').trim(), cache: false, max_fails: 1000 } },
    packages: { weft: own, 'weft-*': own, '**': { access: '$all', proxy: 'usual' } },
    log: { type: 'stdout', level: 'fatal' },
  };
  writeFileSync(join(folder, 'config.yaml'), JSON.stringify(config));
  const host = `127.0.0.1:${await freePort()}`;
  const server = spawn(verdaccio, ['--config', 'config.yaml', '--listen', host], { cwd: folder, stdio: 'inherit' });
  const stop = () => void server.kill();
  process.on('exit', stop);
  while (
    !(await fetch(`http://${host}/-/ping`).then(
      ({ ok }) => ok,
      () => false,
    ))
  ) {
    if (server.exitCode !== null) throw new Error('verdaccio did not start.');
    await setTimeout(200);
  }

  const settings = `registry=http://${host}/\n//${host}/:_authToken=anyone\naudit=false\nfund=false\nupdate-notifier=false\n`;
  const userConfig = join(folder, 'npmrc');
  writeFileSync(userConfig, settings);
  const packages = join(root, 'build/release/packages');
  for (const file of readdirSync(packages)) {
    // The registry is named twice, so that no setting in the environment can send a package elsewhere.
    run(
      'npm',
      'publish',
      join(packages, file),
      '--loglevel',
      'error',
      '--userconfig',
      userConfig,
      '--registry',
      `http://${host}/`,
    );
  }
  return { settings, stop };
}

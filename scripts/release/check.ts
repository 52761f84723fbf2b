// check.ts [--deploy] [--wasm] [PLATFORM...]
// Installs the release in build/release/packages from a registry on loopback, with each system's own Node and npm, and
// runs the tests there. build/platforms/PLATFORM/weft then runs that system's command, for further checks.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { root } from '../run';
import { checkDeployments } from './deployments';
import { runInstalledTests, runCaptured } from './installed_tests';
import { chosenPlatforms, commandOf, PLATFORMS } from './platforms';
import { startRegistry, type Registry } from './registry';
import { SYSTEMS } from './systems';
import { npmTools } from './tools';

const WORK = join(root, 'build/platforms');
/** Paths must be able to hold these. */
const APP = 'an app für 模型';

const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** Gives the app's `node_modules`. It finds TF.js in this repository's. */
function install(platform: string, registry: Registry, npm: string[]): string {
  const app = join(WORK, platform, APP);
  rmSync(join(WORK, platform), { recursive: true, force: true });
  mkdirSync(app, { recursive: true });
  writeFileSync(join(app, 'package.json'), '{}');
  writeFileSync(join(app, '.npmrc'), `${registry.settings}cache=npm-cache\nfetch-retries=0\n`);
  runCaptured([...npm, 'install', 'weft'], app);
  const modules = join(app, 'node_modules');
  assert.deepEqual(
    readdirSync(modules).filter((name) => name.startsWith('weft')),
    ['weft', `weft-${platform}`],
  );
  return modules;
}

function checkPlatform(platform: string, registry: Registry, alsoWasm: boolean): void {
  console.error(`== ${platform}`);
  if (!(platform in SYSTEMS)) {
    const { os, cpu } = PLATFORMS[platform];
    install(platform, registry, ['npm', `--os=${os}`, `--cpu=${cpu}`]);
    return console.error('npm picks its package. It cannot be run here.');
  }
  const { enter, node, forNpm = [] } = SYSTEMS[platform]();
  const modules = install(platform, registry, [
    ...enter,
    node,
    ...forNpm,
    join(npmTools('npm@10.9.4'), 'npm/bin/npm-cli.js'),
  ]);
  const command = [...enter, join(modules, `weft-${platform}`, commandOf(platform))].map(quoted).join(' ');
  writeFileSync(join(WORK, platform, 'weft'), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
  for (const WEFT_ENGINE of alsoWasm ? ['native', 'wasm'] : ['native']) {
    runInstalledTests(join(modules, 'weft'), [...enter, node], { WEFT_ENGINE });
  }
}

async function main(): Promise<void> {
  const flag = { type: 'boolean' } as const;
  const { values, positionals } = parseArgs({ options: { deploy: flag, wasm: flag }, allowPositionals: true });
  const platforms = chosenPlatforms(positionals);
  const registry = await startRegistry(join(WORK, 'registry'));
  try {
    for (const platform of platforms) checkPlatform(platform, registry, values.wasm === true);
    if (values.deploy) checkDeployments(registry);
  } finally {
    registry.stop();
  }
}

void main();

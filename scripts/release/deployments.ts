// The ways of installing and bundling that docs/platforms.md shows.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { version } from '../../package.json';
import { root } from '../run';
import { runCaptured } from './installed_tests';
import type { Registry } from './registry';
import { npmTools } from './tools';

const TARBALL = `weft-${version}.tgz`;

const SERVER = `
  const tf = require('weft');
  tf.node.encodePng(tf.ones([2, 2, 3], 'int32')).then(async (png) => console.log(await tf.node.decodeImage(png).sum().array()));`;

/** Each says which tfjs-node it gets. */
const LIBRARIES = `
  const { createRequire } = require('node:module');
  for (const library of ['magika', 'danfojs-node', 'has-peer']) {
    const tf = createRequire(require.resolve(library))('@tensorflow/tfjs-node');
    if (tf.version.weft === undefined) throw new Error(library + ' has the real tfjs-node');
  }
  console.log(new (require('danfojs-node').DataFrame)([[5], [7]]).tensor.sum().arraySync());`;

/** The first JSON in the manual's page for platforms. */
const documentedManifest = () =>
  JSON.parse(/^```json\n([^]*?)^```/m.exec(readFileSync(join(root, 'docs/platforms.md'), 'utf8'))?.[1] ?? '');

function writeFiles(folder: string, files: Record<string, string | object>): void {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof contents === 'string' ? contents : JSON.stringify(contents));
  }
}

function installApp(app: string, manager: string, registry: Registry): void {
  const manifest = documentedManifest();
  Object.assign(manifest.dependencies, {
    magika: '1.0.0',
    'danfojs-node': '1.1.2',
    'has-peer': 'file:has-peer-1.0.0.tgz',
  });
  writeFiles(app, {
    'package.json': manifest,
    '.npmrc': registry.settings,
    'peer/package.json': {
      name: 'has-peer',
      version: '1.0.0',
      peerDependencies: { '@tensorflow/tfjs-node': '^4.0.0' },
    },
    'peer/index.js': '',
    'libraries.js': LIBRARIES,
    'server.js': SERVER,
  });
  cpSync(join(root, 'build/release/packages', TARBALL), join(app, TARBALL));
  runCaptured(['npm', 'pack', './peer'], app);
  runCaptured([manager, 'install', '--ignore-scripts'], app);
}

/** On the native engine, unless it has to fall back. */
function expectTwelve(script: string, cwd: string, fallsBack = false): void {
  const output = runCaptured([process.execPath, script], cwd, { WEFT_ENGINE: fallsBack ? '' : 'native' });
  assert.match(output, fallsBack ? /^weft runs on WebAssembly.*\n12\n$/m : /^12\n$/m, `${script}: ${output}`);
}

function checkBundlers(app: string, tools: string, elsewhere: string): void {
  runCaptured(
    [join(root, 'node_modules/.bin/esbuild'), 'server.js', '--bundle', '--platform=node', '--outfile=esbuild/main.js'],
    app,
  );
  const config = { entry: './server.js', target: 'node', mode: 'none', output: { path: join(app, 'webpack') } };
  const webpack = `require(${JSON.stringify(join(tools, 'webpack'))})(${JSON.stringify(config)}, (error, stats) => {
    if (error || stats.hasErrors()) throw error ?? new Error(stats.toString('errors-only'));
  })`;
  runCaptured([process.execPath, '-e', webpack], app);
  for (const bundler of ['esbuild', 'webpack']) {
    expectTwelve(`${bundler}/main.js`, app);
    cpSync(join(app, bundler), join(elsewhere, bundler), { recursive: true });
    expectTwelve(`${bundler}/main.js`, elsewhere, true);
  }

  const trace = `require(${JSON.stringify(join(tools, '@vercel/nft'))}).nodeFileTrace(['server.js'])
    .then(({ fileList }) => console.log(JSON.stringify([...fileList])))`;
  for (const file of JSON.parse(runCaptured([process.execPath, '-e', trace], app)) as string[])
    cpSync(join(app, file), join(elsewhere, 'traced', file), { verbatimSymlinks: true });
  expectTwelve('traced/server.js', elsewhere);
}

export function checkDeployments(registry: Registry): void {
  const tools = npmTools('pnpm@10.34.10', 'webpack@5', '@vercel/nft@0.30');
  for (const manager of ['npm', join(tools, '.bin/pnpm')]) {
    console.error(`== deployed with ${manager.replace(/.*\//, '')}`);
    // Outside the repository, whose own packages would hide what is missing.
    const work = mkdtempSync(join(tmpdir(), 'weft-'));
    try {
      const app = join(work, 'app');
      installApp(app, manager, registry);
      expectTwelve('libraries.js', app);
      checkBundlers(app, tools, join(work, 'elsewhere'));
    } finally {
      rmSync(work, { recursive: true });
    }
  }
}

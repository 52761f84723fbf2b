// Benchmarks the built npm package. docs/performance.md has the figures.
import { execFileSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { servePhotos } from './photo_client';

const USAGE = `usage: npx tsx bench/node/run.ts predict MODEL_JSON --input NAME=FILE.npy...   against \`weft bench\`
       npx tsx bench/node/run.ts fit --peer TFJS_NODE_FOLDER [--peer-node NODE]      against tfjs-node
       npx tsx bench/node/run.ts policy                                              against TF.js's cpu back end
       npx tsx bench/node/run.ts memory
       npx tsx bench/node/run.ts serve LAYERS_MODEL_JSON [--peer ...] [--minutes N]  a server's memory (default 10)
       --rounds N    turns for each program, of which the best counts (default 3)`;

const root = join(__dirname, '..', '..');
const command = join(process.env.WEFT_NATIVE_DIR ?? join(root, 'dist', `${process.platform}-${process.arch}`), 'weft');

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    input: { type: 'string', multiple: true, default: [] },
    peer: { type: 'string' },
    'peer-node': { type: 'string', default: process.execPath },
    minutes: { type: 'string', default: '10' },
    rounds: { type: 'string', default: '3' },
  },
});
const [task, model] = positionals;

function runForJson(program: string, args: string[]): { median_ms: number; resident_mb: number[] } {
  return JSON.parse(execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] }));
}

function measure(packagePath: string, args: string[], node = process.execPath) {
  return runForJson(node, [
    '--require',
    require.resolve('tsx/cjs'),
    join(__dirname, 'measure.ts'),
    packagePath,
    ...args,
  ]);
}

/** The two take turns, so that a busy spell hurts both. */
function race(first: () => { median_ms: number }, second: () => { median_ms: number }): [number, number] {
  const rounds = Array.from({ length: Number(options.rounds) }, () => [first().median_ms, second().median_ms]);
  return [Math.min(...rounds.map(([ms]) => ms)), Math.min(...rounds.map(([, ms]) => ms))];
}

if (task === 'predict' && model !== undefined) {
  const [node, native] = race(
    () => measure(root, ['predict', model, ...options.input]),
    () => runForJson(command, ['bench', model, ...options.input.flatMap((input) => ['--input', input]), '--json']),
  );
  console.log(
    `${model}: Node ${node.toFixed(2)} ms, command ${native.toFixed(2)} ms, ratio ${(node / native).toFixed(2)}`,
  );
} else if (task === 'fit' && options.peer !== undefined) {
  const peerPath = resolve(options.peer);
  for (const name of ['mlp', 'convnet', 'lstm']) {
    const [own, peer] = race(
      () => measure(root, ['fit', name]),
      () => measure(peerPath, ['fit', name], options['peer-node']),
    );
    console.log(
      `${name}: weft ${own.toFixed(2)} ms a step, tfjs-node ${peer.toFixed(2)}, ${(peer / own).toFixed(2)} times as fast`,
    );
  }
} else if (task === 'policy') {
  const [own, peer] = race(
    () => measure(root, ['policy', 'weft']),
    () => measure('@tensorflow/tfjs', ['policy', 'cpu']),
  );
  console.log(`a policy gradient: weft ${own.toFixed(2)} ms a game, TF.js's cpu back end ${peer.toFixed(2)}`);
} else if (task === 'memory') {
  for (const name of ['predict', 'fit'])
    console.log(`${name}: ${measure(root, ['memory', name]).resident_mb.join(' ')} MB`);
} else if (task === 'serve' && model !== undefined) {
  const serve = async (name: string, node: string, packagePath: string) => {
    const { photos, resident_mb } = await servePhotos(node, packagePath, resolve(model), Number(options.minutes));
    console.log(`${name}: ${photos} photos, ${resident_mb.join(' ')} MB`);
  };
  void serve('weft', process.execPath, root);
  if (options.peer !== undefined) void serve('tfjs-node', options['peer-node'], resolve(options.peer));
} else {
  console.error(USAGE);
  process.exitCode = 2;
}

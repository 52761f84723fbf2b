// Benchmarks the built npm package. docs/performance.md has the figures.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { Command } from '../cpu/commands';
import { fetchModels } from '../cpu/fetch';
import { chooseModels, fileOf, PUBLISHED } from '../cpu/models';
import { installPeers, NODE_FOR_TFJS_NODE, TFJS_NODE } from '../cpu/peers';
import { servePhotos } from './photo_client';

const USAGE = `usage: npx tsx bench/node/run.ts TASK [--rounds N]
  predict [MODEL...]   against \`weft bench\`, on the models of \`make bench\`
  fit [MODEL...]       against tfjs-node
  policy               against TF.js's cpu back end
  memory               resident memory in long loops
  serve [--minutes N]  a server's memory, against tfjs-node (default 10)
  --rounds N           turns for each program, of which the best counts (default 3)`;
const SERVED_MODEL = 'mobilenet-v2';

const root = join(__dirname, '..', '..');
const command = join(process.env.WEFT_NATIVE_DIR ?? join(root, 'dist', `${process.platform}-${process.arch}`), 'weft');

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    minutes: { type: 'string', default: '10' },
    rounds: { type: 'string', default: '3' },
  },
});
const [task, ...names] = positionals;

function runForJson([program, ...args]: Command): { median_ms: number; resident_mb: number[] } {
  return JSON.parse(execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] }));
}

function measure(packagePath: string, args: string[], node = [process.execPath]) {
  return runForJson([
    ...node,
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

if (task === 'predict') {
  const { published } = chooseModels(names);
  fetchModels(published);
  for (const name of published) {
    const [model, input] = [fileOf(name, 'model.json'), `${PUBLISHED[name].input.name}=${fileOf(name, 'input.npy')}`];
    const [node, native] = race(
      () => measure(root, ['predict', model, input]),
      () => runForJson([command, 'bench', model, '--input', input, '--json']),
    );
    console.log(
      `${name}: Node ${node.toFixed(2)} ms, command ${native.toFixed(2)} ms, ratio ${(node / native).toFixed(2)}`,
    );
  }
} else if (task === 'fit') {
  installPeers();
  for (const name of chooseModels(names).trained) {
    const [own, peer] = race(
      () => measure(root, ['fit', name]),
      () => measure(TFJS_NODE, ['fit', name], NODE_FOR_TFJS_NODE),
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
} else if (task === 'serve') {
  installPeers();
  fetchModels([SERVED_MODEL]);
  const model = fileOf(SERVED_MODEL, 'model.json');
  const serve = async (name: string, node: Command, packagePath: string) => {
    const { photos, resident_mb } = await servePhotos(node, packagePath, model, Number(options.minutes));
    console.log(`${name}: ${photos} photos, ${resident_mb.join(' ')} MB`);
  };
  void serve('weft', [process.execPath], root);
  void serve('tfjs-node', NODE_FOR_TFJS_NODE, TFJS_NODE);
} else {
  console.error(USAGE);
  process.exitCode = 2;
}

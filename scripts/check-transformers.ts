// check-transformers.ts FOLDER
// Sets up an app in FOLDER as the README does, after `make npm`. Then transformers.js embeds some sentences with
// all-MiniLM-L6-v2, which it downloads, and ONNX Runtime's WebAssembly build must agree.
import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import type * as ort from 'onnxruntime-common';
import { WEFT_VERSION } from '../js/src/version';
import { root, run } from './run';

const MODEL = 'Xenova/all-MiniLM-L6-v2';
const SENTENCES = ['A cat sleeps on the warm windowsill all afternoon.', 'Interest rates rose.'];
/** The int8 model rounds each activation to 256 levels, so the last bit of a sum can move a value by a whole level. */
const FORMS = [
  { dtype: 'fp32', file: 'model.onnx', mostDistance: 1e-5 },
  { dtype: 'q8', file: 'model_quantized.onnx', mostDistance: 0.1 },
];

function install(app: string): void {
  for (const stale of ['node_modules', 'package-lock.json']) rmSync(join(app, stale), { recursive: true, force: true });
  mkdirSync(app, { recursive: true });
  const quiet = ['--ignore-scripts', '--loglevel', 'error'];
  run('npm', 'pack', ...quiet, '--pack-destination', app, root, join(root, 'js/onnxruntime-node'));
  const dependencies = {
    '@huggingface/transformers': '4.3.2',
    weft: `file:weft-${WEFT_VERSION}.tgz`,
    'onnxruntime-node': `file:weft-onnxruntime-node-${WEFT_VERSION}.tgz`,
  };
  const overrides = { 'onnxruntime-node': '$onnxruntime-node' };
  writeFileSync(join(app, 'package.json'), JSON.stringify({ dependencies, overrides }));
  run('npm', 'install', ...quiet, '--prefix', app, '--no-audit', '--no-fund');
}

async function compare(app: string): Promise<void> {
  const load = createRequire(join(app, 'package.json'));
  const { env, pipeline, mean_pooling: meanPooling, Tensor } = load('@huggingface/transformers');
  const peer: typeof ort = load('onnxruntime-web');
  assert.equal(env.backends.onnx.versions.weft, WEFT_VERSION, 'transformers.js does not run on weft');
  env.cacheDir = join(app, 'models');
  peer.env.wasm.numThreads = 1;

  for (const { dtype, file, mostDistance } of FORMS) {
    const embed = await pipeline('feature-extraction', MODEL, { dtype });
    const actual: number[][] = (await embed(SENTENCES, { pooling: 'mean', normalize: true })).tolist();

    const tokens = embed.tokenizer(SENTENCES, { padding: true });
    const session = await peer.InferenceSession.create(join(env.cacheDir, MODEL, 'onnx', file));
    const feeds = session.inputNames.map((name) => [
      name,
      new peer.Tensor('int64', tokens[name].data, tokens[name].dims),
    ]);
    const { type, data, dims } = (await session.run(Object.fromEntries(feeds))).last_hidden_state;
    const expected: number[][] = meanPooling(new Tensor(type, data, dims), tokens.attention_mask)
      .normalize(2, -1)
      .tolist();

    const distance = Math.max(...expected.map((row, i) => Math.hypot(...row.map((value, j) => value - actual[i][j]))));
    console.log(`${dtype}: unit vectors are at most ${distance.toExponential(1)} from ONNX Runtime's`);
    assert.ok(distance <= mostDistance, `that is more than ${mostDistance}`);
  }
}

if (process.argv.length !== 3) throw new Error('usage: check-transformers.ts FOLDER');
install(resolve(process.argv[2]));
void compare(resolve(process.argv[2]));

// `weft/onnx` on WebAssembly and WebGPU. The functions that `evaluate` gets run in the page.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { after, before, test, type TestContext } from 'node:test';
import type { Browser } from 'playwright-core';
import { launchChromium, SOFTWARE_CANVAS_FLAGS } from '../../../web/tools/browsers';
import { serve } from '../../../web/tools/server';
import type * as Ort from '../../src/onnx_browser_entry';
import { externalWeight, input, model, node, output } from '../onnx_models';
import { TFLITE_FILE } from '../tflite_file';
import { dist, root } from './support';

declare const ort: typeof Ort;

const WIDTH = 1024;
/** Adds the rows of a table to a cache, and sums it. Each row holds its own number. */
const DECODER = model(
  input('ids', 'int64', ['count']),
  input('past', 'float32', ['past', WIDTH]),
  externalWeight('table', [4, WIDTH], 'table.bin'),
  node('Gather', ['table', 'ids'], ['rows']),
  node('Concat', ['past', 'rows'], ['present'], { axis: 0 }),
  node('ReduceSum', ['present'], ['sum'], { keepdims: 0 }),
  node('Add', ['ids', 'ids'], ['twice']),
  output('present', 'float32', ['present', WIDTH]),
  output('sum', 'float32', []),
  output('twice', 'int64', ['count']),
);
const TABLE = new Uint8Array(Float32Array.from({ length: 4 * WIDTH }, (_, i) => Math.floor(i / WIDTH)).buffer);
const EXPECTED = { sums: [3, 4, 6], twice: '4', rows: [3, 1, 2] };

async function decode([source, options]: [string | Uint8Array, object]) {
  const session = await ort.InferenceSession.create(source as string, options);
  let last: Record<string, InstanceType<typeof ort.Tensor>> = { present: new ort.Tensor('float32', [], [0, 1024]) };
  const sums = [];
  for (const id of [3n, 1n, 2n]) {
    last = await session.run({ ids: new ort.Tensor('int64', [id]), past: last.present });
    sums.push(Number(last.sum.data[0]) / 1024);
  }
  const cache = await last.present.getData();
  return { sums, twice: String(last.twice.data), rows: [0, 1, 2].map((row) => cache[row * 1024]) };
}

let browser: Browser;
before(async () => (browser = await launchChromium(...SOFTWARE_CANVAS_FLAGS)));
after(() => browser.close());

async function openPage(t: TestContext, prepare = '') {
  const files = {
    '/index.html': '<script src="/weft/weft-onnx.min.js"></script>',
    '/model.onnx': DECODER,
    '/table.bin': TABLE,
    '/colour.tflite': TFLITE_FILE,
  };
  const server = await serve({ folders: { weft: dist }, files, isolated: true });
  t.after(() => server.close());
  const page = await browser.newPage();
  await page.addInitScript(prepare);
  await page.goto(`${server.url}/index.html`);
  return page;
}

const run = (options: object): [string, object] => ['model.onnx', { externalData: ['table.bin'], ...options }];

test('a page runs a model on WebAssembly, and on WebGPU', async (t) => {
  const page = await openPage(
    t,
    `{
    const { submit } = GPUQueue.prototype;
    globalThis.submissions = 0;
    GPUQueue.prototype.submit = function (work) { submissions++; submit.call(this, work); };
  }`,
  );
  assert.deepEqual(await page.evaluate(decode, run({})), EXPECTED);
  assert.equal(await page.evaluate('submissions'), 0);
  for (const present of ['cpu', 'gpu-buffer']) {
    const options = { executionProviders: ['webgpu'], preferredOutputLocation: { present } };
    assert.deepEqual(await page.evaluate(decode, run(options)), EXPECTED);
  }
  assert.notEqual(await page.evaluate('submissions'), 0);
  await assert.rejects(page.evaluate(decode, ['missing.onnx', {}] as [string, object]), /missing\.onnx.*404/);
  await assert.rejects(page.evaluate(decode, run({ externalData: [] })), /table\.bin/);
});

test('a page runs a TFLite file on both', async (t) => {
  const page = await openPage(t);
  for (const provider of ['wasm', 'webgpu']) {
    const colour = await page.evaluate(async (provider) => {
      const session = await ort.InferenceSession.create('colour.tflite', { executionProviders: [provider] });
      const pixels = new ort.Tensor(new Float32Array(16 * 16 * 3).fill(2), [1, 16, 16, 3]);
      return String((await session.run({ pixels })).Identity.data);
    }, provider);
    assert.equal(colour, '2,4,6');
  }
});

test('without WebGPU, the next provider runs, or the reason is given', async (t) => {
  const page = await openPage(t, 'delete Navigator.prototype.gpu');
  assert.deepEqual(await page.evaluate(decode, run({ executionProviders: ['webgpu', 'wasm'] })), EXPECTED);
  await assert.rejects(page.evaluate(decode, run({ executionProviders: ['webgpu'] })), /has no WebGPU/);
});

test('Node runs it on WebAssembly', () => {
  const bytes = (data: Uint8Array) => `Buffer.from('${Buffer.from(data).toString('base64')}', 'base64')`;
  const code = `const ort = require(${JSON.stringify(join(dist, 'onnx_entry'))});
    (${decode})([${bytes(DECODER)}, { externalData: [{ path: 'table.bin', data: ${bytes(TABLE)} }] }])
      .then((result) => console.log(JSON.stringify(result)));`;
  const env = { ...process.env, WEFT_ENGINE: 'wasm', WEFT_NATIVE_DIR: join(root, 'docs') };
  const { stdout, stderr } = spawnSync(process.execPath, ['-e', code], { env, encoding: 'utf8', timeout: 120_000 });
  assert.equal(stderr, '');
  assert.deepEqual(JSON.parse(stdout), EXPECTED);
});

// WebGPU under Node, in software, against the same engine on the CPU.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { before, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { softwareVulkan } from '../../../web/tools/browsers';
import { examplesOn } from '../manual';
import { dist, root } from './support';
import { assertSame, CASES, checkCase, checkExactDivision, random, TOLERANCE, valuesOn } from './gpu_cases';

before(async () => {
  process.env.VK_ICD_FILENAMES ??= softwareVulkan();
  process.env.WEFT_ENGINE = 'wasm';
  await import(join(dist, 'backend_entry.js'));
  await import(join(dist, 'webgpu_entry.js'));
});

const counts = () => tf.backend().counts;

for (const each of CASES) test(each[0], () => checkCase('weft-webgpu', each));

test('mod and floorDiv are exact', () => checkExactDivision('weft-webgpu'));

test('a softmax with the work around it, and a concatenation of results, take no dispatches of their own', async () => {
  const run = () => {
    const [x, w] = [random([9, 40], 1), random([40, 12], 2)];
    return tf.concat([tf.softmax(tf.mul(x, 3).add(random([40], 3))).mul(2), tf.matMul(x, w).relu()], 1);
  };
  const expected = await valuesOn('weft', run);
  for (let i = 0; i < 2; i++) await valuesOn('weft-webgpu', run);
  const before = counts().dispatches;
  assertSame(await valuesOn('weft-webgpu', run), expected);
  assert.equal(counts().dispatches, before + 2);
});

test('a plan is one submission, and its elementwise work is fused', async () => {
  const run = () =>
    tf
      .matMul(random([9, 40], 1), random([40, 9], 2))
      .add(random([9], 3))
      .tanh()
      .mul(2);
  for (let i = 0; i < 2; i++) await valuesOn('weft-webgpu', run);
  const { submissions, dispatches } = counts();
  await valuesOn('weft-webgpu', run);
  assert.deepEqual(counts(), { submissions: submissions + 1, dispatches: dispatches + 1 });
});

test('attention is one dispatch, which stores no scores', async () => {
  const run = () =>
    tf.matMul(tf.softmax(tf.matMul(random([2, 9, 8], 1), random([2, 40, 8], 2), false, true)), random([2, 40, 8], 3));
  for (let i = 0; i < 2; i++) await valuesOn('weft-webgpu', run);
  const { dispatches } = counts();
  await valuesOn('weft-webgpu', run);
  assert.equal(counts().dispatches, dispatches + 1);
});

test('float16 products are that close, where the adapter has them', async (t) => {
  const run = () => [
    tf.matMul(random([9, 40], 1), random([40, 12], 2)),
    tf.conv2d(random([1, 6, 6, 3], 3) as tf.Tensor4D, random([3, 3, 3, 5], 4) as tf.Tensor4D, 1, 'same'),
  ];
  const expected = await valuesOn('weft', run);
  await tf.setBackend('weft-webgpu');
  const backend = tf.backend();
  t.after(() => backend.setPrecision('float32'));
  const precision = backend.setPrecision('float16');
  t.diagnostic(`the adapter computes in ${precision}`);
  // Unchanged weights become constants, which are stored as halves.
  const [x, weights] = [random([9, 40], 1), random([40, 12], 2)];
  const results = await valuesOn('weft-webgpu', run);
  for (let i = 0; i < 6; i++) [results[2]] = await valuesOn('weft-webgpu', () => tf.matMul(x, weights));
  results.forEach((values, output) => {
    const error = Math.max(...Array.from(values, (value, i) => Math.abs(value - expected[output % 2][i])));
    assert.ok(precision === 'float16' ? error > TOLERANCE && error < 1e-2 : error < TOLERANCE, `the error is ${error}`);
  });
  assert.throws(() => backend.setPrecision('bf16' as never), /has float32 and float16, and not bf16/);
});

test('under Node, a GPUBuffer is refused', async () => {
  await tf.setBackend('weft-webgpu');
  assert.throws(() => tf.ones([99]).dataToGPU(), /dataToGPU needs a page or a web worker/);
});

test('a scalar that the device computed serves a later plan, and tensors move between back ends', async () => {
  await tf.setBackend('weft-webgpu');
  const x = tf.range(0, 100);
  const total = tf.sum(x);
  await tf.square(x).data();
  const shifted = tf.add(x, total);
  assert.equal(shifted.dataSync()[99], 4950 + 99);
  const doubled = tf.mul(shifted, 2);
  await tf.setBackend('weft');
  assert.equal((await tf.sub(doubled, x).data())[99], 2 * 5049 - 99);
});

test('a tensor past the limit of the adapter is refused', async () => {
  const huge = () => tf.sum(tf.matMul(tf.ones([20000, 1]), tf.ones([1, 20000])), 0);
  await assert.rejects(valuesOn('weft-webgpu', huge), /needs a buffer of 1600000000 bytes, but the adapter's limit is/);
});

test("the manual's example for Node chooses the back end", () => {
  const words = ['--input-type=module', '--eval', `${examplesOn('docs/browser.md')[1]}console.log(tf.getBackend());`];
  const { stdout, stderr } = spawnSync(process.execPath, words, { cwd: root, encoding: 'utf8', timeout: 120_000 });
  assert.equal(stdout, 'weft-webgpu\n', stderr);
});

test('a process that ends while its shaders compile exits cleanly', () => {
  const work = `for (let n = 100; n < 130; n++) tf.matMul(tf.ones([n, n]), tf.ones([n, n])).softmax().data();
    setImmediate(() => process.exit(0));`;
  const words = ['--input-type=module', '--eval', examplesOn('docs/browser.md')[1] + work];
  const { status, stderr } = spawnSync(process.execPath, words, { cwd: root, encoding: 'utf8', timeout: 120_000 });
  assert.equal(status, 0, stderr);
});

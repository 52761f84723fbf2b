// WebGPU under Node, in software, against the same engine on the CPU.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { before, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { softwareVulkan } from '../../../web/tools/chromium';
import type { WebGpuBackend } from '../../src/webgpu_entry';
import { examplesOn } from '../manual';
import { dist, root } from './support';
import { CASES } from './webgpu_cases';

const TOLERANCE = 5e-5;

before(async () => {
  process.env.VK_ICD_FILENAMES ??= softwareVulkan();
  process.env.WEFT_ENGINE = 'wasm';
  await import(join(dist, 'backend_entry.js'));
  await import(join(dist, 'webgpu_entry.js'));
});

async function valuesOn(backend: string, compute: () => tf.Tensor | tf.Tensor[]) {
  assert.ok(await tf.setBackend(backend));
  const results = [tf.tidy(compute)].flat();
  return Promise.all(results.map((result) => result.data())).finally(() => tf.dispose(results));
}

function assertSame(actual: ArrayLike<number>[], expected: ArrayLike<number>[]): void {
  expected.forEach((values, output) => {
    assert.equal(actual[output].length, values.length);
    for (let i = 0; i < values.length; i++) {
      const [got, wanted] = [actual[output][i], values[i]];
      const close = Object.is(got, wanted) || Math.abs(got - wanted) / (1 + Math.abs(wanted)) <= TOLERANCE;
      assert.ok(close, `element ${i} of output ${output} is ${got}, not ${wanted}`);
    }
  });
}

const random = (shape: number[], seed: number) => tf.randomUniform(shape, -1, 1, 'float32', seed + 1);
const counts = () => (tf.backend() as WebGpuBackend).counts;

for (const [name, shapes, compute] of CASES) {
  test(name, async () => {
    const run = () => compute(...(shapes.map(random) as never[]));
    const expected = await valuesOn('weft', run);
    // Node by node, and then fused.
    assertSame(await valuesOn('weft-webgpu', run), expected);
    const before = counts().dispatches;
    assertSame(await valuesOn('weft-webgpu', run), expected);
    assert.ok(counts().dispatches > before);
  });
}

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

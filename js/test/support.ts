import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import * as tf from '../src';

export function scratchFolder(t: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), 'weft-'));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function assertClose(actual: ArrayLike<number>, expected: ArrayLike<number>, tolerance = 1e-5): void {
  assert.equal(actual.length, expected.length);
  for (let i = 0; i < actual.length; i++) {
    const error = Math.abs(actual[i] - expected[i]);
    assert.ok(error <= tolerance * (1 + Math.abs(expected[i])), `element ${i} is ${actual[i]}, not ${expected[i]}`);
  }
}

/** Runs `work` on TF.js's plain JavaScript back end, with TF.js's own gradients. */
export async function onTfjs<T>(work: () => T | Promise<T>): Promise<T> {
  tf.env().set('PROD', true);
  await tf.setBackend('cpu');
  try {
    return await work();
  } finally {
    await tf.setBackend('tensorflow');
  }
}

export const random = (shape: number[], seed = 1) => tf.randomUniform(shape, -1, 1, 'float32', seed);

export const valuesOf = (result: unknown) => (result as tf.Tensor).dataSync();

/** How many kernels TF.js runs one by one during `work`. A whole-model plan counts none. */
export async function countKernels(t: TestContext, work: () => unknown): Promise<number> {
  const { mock } = t.mock.method(tf.engine(), 'runKernel');
  await work();
  const count = mock.callCount();
  mock.restore();
  return count;
}

export function smallConvnet(): tf.Sequential {
  const kernelInitializer = tf.initializers.glorotUniform({ seed: 7 });
  return tf.sequential({
    layers: [
      tf.layers.conv2d({ inputShape: [9, 9, 2], filters: 5, kernelSize: 3, activation: 'relu', kernelInitializer }),
      tf.layers.maxPooling2d({ poolSize: 2 }),
      tf.layers.batchNormalization(),
      tf.layers.flatten(),
      tf.layers.dense({ units: 3, activation: 'softmax', kernelInitializer }),
    ],
  });
}

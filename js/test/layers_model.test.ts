import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '../src';
import { assertClose, countKernels, onTfjs, random, smallConvnet, valuesOf } from './support';

const x = random([5, 9, 9, 2]);

function warmUp(model: tf.LayersModel, input: tf.Tensor): void {
  for (let i = 0; i < 2; i++) tf.tidy(() => valuesOf(model.predict(input)));
}

test('predict becomes one plan, and keeps up with the weights', async (t) => {
  const model = smallConvnet();
  for (let change = 0; change < 2; change++) {
    const expected = await onTfjs(() => valuesOf(model.predict(x)));
    warmUp(model, x);
    assert.equal(await countKernels(t, () => assertClose(valuesOf(model.predict(x)), expected)), 0);
    assertClose(valuesOf(model.predict(x, { batchSize: 2 })), expected);
    model.setWeights(model.getWeights().map((weight, i) => random(weight.shape, i + 9).abs()));
    assert.notDeepEqual(valuesOf(model.predict(x)), expected);
  }
});

test('predict leaves only its result', () => {
  const model = smallConvnet();
  const before = tf.memory().numTensors;
  for (let i = 0; i < 4; i++) tf.dispose(model.predict(x, { batchSize: 3 }));
  assert.equal(tf.memory().numTensors, before);
});

test('a custom layer is called every time', () => {
  class Counter extends tf.layers.Layer {
    static readonly className = 'Counter';
    calls = 0;
    override call(inputs: tf.Tensor[]): tf.Tensor {
      return inputs[0].add(++this.calls);
    }
  }
  const model = tf.sequential({ layers: [new Counter({ inputShape: [1] })] });
  const results = [1, 2, 3, 4].map(() => valuesOf(model.predict(tf.zeros([1, 1])))[0]);
  assert.deepEqual(results, [1, 2, 3, 4]);
});

test('a stateful layer keeps its state', async () => {
  const run = () => {
    const kernelInitializer = tf.initializers.glorotUniform({ seed: 1 });
    const options = { batchInputShape: [1, 3, 2], units: 2, kernelInitializer, recurrentInitializer: 'ones' };
    const model = tf.sequential({ layers: [tf.layers.simpleRNN({ ...options, stateful: true })] });
    return [1, 2, 3, 4].flatMap(() => [...valuesOf(model.predict(random([1, 3, 2])))]);
  };
  assertClose(run(), await onTfjs(run));
});

test('a plan still refuses an id outside its embedding', () => {
  const model = tf.sequential({ layers: [tf.layers.embedding({ inputDim: 5, outputDim: 2, inputLength: 2 })] });
  warmUp(model, tf.tensor2d([[0, 4]]));
  assert.throws(() => valuesOf(model.predict(tf.tensor2d([[0, 5]]))), /index value 5 is not in \[0, 4\]/);
});

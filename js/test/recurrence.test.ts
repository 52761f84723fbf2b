import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '../src';
import { backend } from '../src/node/native_backend';
import { assertClose, countKernels, onTfjs, random, valuesOf } from './support';

const seeded = {
  units: 5,
  kernelInitializer: tf.initializers.glorotUniform({ seed: 1 }),
  recurrentInitializer: tf.initializers.glorotUniform({ seed: 2 }),
};
const input = () => tf.layers.inputLayer({ inputShape: [null, 3] });
const { layers } = tf;

const MODELS: Record<string, () => tf.layers.Layer[]> = {
  lstm: () => [input(), layers.lstm(seeded)],
  'a backward GRU under a simple RNN': () => [
    input(),
    layers.gru({ ...seeded, returnSequences: true, goBackwards: true }),
    layers.simpleRNN(seeded),
  ],
  'a masked, bidirectional LSTM': () => [
    input(),
    layers.masking({ maskValue: 0 }),
    layers.bidirectional({ layer: layers.lstm({ ...seeded, returnSequences: true }) as tf.RNN }),
    layers.gru(seeded),
  ],
  'stacked cells': () => [input(), layers.rnn({ cell: [layers.lstmCell(seeded), layers.gruCell(seeded)] })],
};

/** The second sample is masked from its third step on. */
function sequences(steps: number, samples = 2): tf.Tensor {
  const kept = Array.from({ length: samples * steps }, (_, i) => Number(i < steps + 2));
  return random([samples, steps, 3]).mul(tf.tensor(kept, [samples, steps, 1]));
}

for (const [name, makeLayers] of Object.entries(MODELS)) {
  test(`${name} agrees with TF.js on changing lengths, and in training`, async () => {
    const run = async () => {
      const model = tf.sequential({ layers: makeLayers() });
      const predict = () =>
        [5, 5, 9, 1, 2, 30, 9, 4].flatMap((steps, i) => [...valuesOf(model.predict(sequences(steps, i < 6 ? 2 : 3)))]);
      const before = predict();
      model.compile({ optimizer: tf.train.sgd(0.5), loss: 'meanSquaredError' });
      for (const steps of [6, 6, 6, 6, 3]) await model.trainOnBatch(sequences(steps), random([2, 5]));
      return [...before, ...predict()];
    };
    assertClose(await run(), await onTfjs(run), 1e-4);
  });
}

test('a stateful layer carries its state from call to call', async () => {
  const run = () => {
    const model = tf.sequential({
      layers: [layers.lstm({ ...seeded, stateful: true, batchInputShape: [2, null, 3] })],
    });
    return [4, 4, 4, 7].flatMap((steps) => [...valuesOf(model.predict(sequences(steps)))]);
  };
  assertClose(run(), await onTfjs(run));
});

test('a new length runs none of the cell’s kernels', async (t) => {
  const model = tf.sequential({ layers: MODELS.lstm() });
  const predict = (x: tf.Tensor) => () => model.predict(x);
  for (let call = 0; call < 2; call++) predict(sequences(5))();
  assert.ok((await countKernels(t, predict(sequences(400)))) < 8);
});

test('dropout draws one mask for all steps of a sequence', () => {
  const layer = layers.simpleRNN({
    units: 40,
    dropout: 0.5,
    activation: 'linear',
    kernelInitializer: 'identity',
    recurrentInitializer: 'zeros',
    returnSequences: true,
  });
  const [steps] = (layer.apply(tf.ones([1, 6, 40]), { training: true }) as tf.Tensor3D).arraySync();
  assert.deepEqual(new Set(steps[0]), new Set([0, 2]));
  for (const step of steps) assert.deepEqual(step, steps[0]);
});

test('the output and the state are two tensors', async () => {
  const run = () => {
    const x = tf.input({ shape: [null, 3] });
    const masked = layers.masking({ maskValue: 0 }).apply(x);
    const [output, state] = layers.gru({ ...seeded, returnState: true }).apply(masked) as tf.SymbolicTensor[];
    const outputs = layers.add().apply([layers.reLU().apply(output) as tf.SymbolicTensor, state]) as tf.SymbolicTensor;
    return valuesOf(tf.model({ inputs: x, outputs }).predict(sequences(5)));
  };
  assertClose(run(), await onTfjs(run));
});

test('a cell uses the gradient of a program’s own activation', async () => {
  const straightThrough = tf.customGrad((x) => ({ value: tf.sign(x as tf.Tensor), gradFunc: (dy: tf.Tensor) => dy }));
  const run = () => {
    const layer = layers.simpleRNN(seeded) as tf.RNN;
    Object.assign(layer.cell, { activation: { apply: straightThrough } });
    return tf
      .grad((x) => (layer.apply(x) as tf.Tensor).sum())(sequences(4))
      .dataSync();
  };
  assertClose(run(), await onTfjs(run));
});

test('training a stateful layer keeps no weights of earlier steps', async () => {
  const layer = layers.simpleRNN({ ...seeded, units: 128, stateful: true, batchInputShape: [2, null, 3] });
  const model = tf.sequential({ layers: [layer] });
  model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
  const [x, y] = [sequences(4), tf.zeros([2, 128])];
  const bytesAfter = async (steps: number) => {
    for (let i = 0; i < steps; i++) await model.trainOnBatch(x, y);
    return backend.engineInfo().storedBytes;
  };
  const early = await bytesAfter(5);
  assert.ok((await bytesAfter(20)) - early < 3 * 128 * 128 * 4);
});

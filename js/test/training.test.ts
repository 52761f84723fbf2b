import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import * as tf from '../src';
import { backend } from '../src/node/native_backend';
import { assertClose, countKernels, onTfjs, random, valuesOf } from './support';

const x = random([24, 4, 3]);
const y = random([24, 2], 2).abs();
const seeded = { kernelInitializer: tf.initializers.glorotUniform({ seed: 7 }) };
const OPTIONS = { epochs: 4, batchSize: 10, shuffle: false, verbose: 0 } as const;

function chain(...middle: tf.layers.Layer[]): tf.Sequential {
  const first = tf.layers.dense({ inputShape: [4, 3], units: 9, activation: 'tanh', ...seeded });
  return tf.sequential({ layers: [first, ...middle, tf.layers.flatten(), tf.layers.dense({ units: 2, ...seeded })] });
}

function compiled(model: tf.LayersModel, options: Partial<tf.ModelCompileArgs> = {}): tf.LayersModel {
  model.compile({ optimizer: 'sgd', loss: 'meanSquaredError', metrics: ['mae'], ...options });
  return model;
}

/** Every number that `fit` logs or leaves behind. */
async function outcome(model: tf.LayersModel, options: tf.ModelFitArgs = {}): Promise<number[]> {
  const { history } = await model.fit(x, y, { ...OPTIONS, ...options });
  const state = [...model.getWeights(), ...(await model.optimizer.getWeights().catch(() => [])).map((w) => w.tensor)];
  return [...(Object.values(history).flat() as number[]), ...state.flatMap((tensor) => [...tensor.dataSync()])];
}

async function isPlanned(t: TestContext, model: tf.LayersModel, inputs = x): Promise<boolean> {
  for (let i = 0; i < 3; i++) await model.trainOnBatch(inputs, y);
  return (await countKernels(t, () => model.trainOnBatch(inputs, y))) === 0;
}

const each = (action: (epoch: number) => void) => ({
  callbacks: { onEpochEnd: async (epoch: number) => action(epoch) },
});

const CASES: Record<string, () => Promise<number[]>> = {
  ...Object.fromEntries(
    ['sgd', 'adam', 'adamax', 'adagrad', 'rmsprop'].map((optimizer) => [
      optimizer,
      () => outcome(compiled(chain(), { optimizer })),
    ]),
  ),
  adadelta: () => outcome(compiled(chain(), { optimizer: tf.train.adadelta(0.1, 0.95, 0.1) })),
  'batch normalization': () => outcome(compiled(chain(tf.layers.batchNormalization())), { validationSplit: 0.25 }),
  'a recurrent layer': () =>
    outcome(
      compiled(chain(tf.layers.gru({ units: 3, returnSequences: true, recurrentInitializer: 'ones', ...seeded }))),
    ),
  'a regularizer': () => outcome(compiled(chain(tf.layers.dense({ units: 3, kernelRegularizer: 'l1l2', ...seeded })))),
  'a seeded dropout': () => outcome(compiled(chain(tf.layers.dropout({ rate: 0.5, seed: 3 })))),
  'class weights': () => outcome(compiled(chain()), { classWeight: { 0: 0.5, 1: 2 } }),
  'a rate that changes': () => {
    const optimizer = tf.train.sgd(0.1);
    return outcome(compiled(chain(), { optimizer }), {
      batchSize: 4,
      ...each((epoch) => optimizer.setLearningRate(0.01 * epoch)),
    });
  },
  'a frozen layer whose weights are replaced': () => {
    const frozen = tf.layers.dense({ units: 9, trainable: false, useBias: false, ...seeded });
    return outcome(compiled(chain(frozen)), {
      batchSize: 4,
      ...each((epoch) => frozen.setWeights([random([9, 9], epoch + 1)])),
    });
  },
  'a layer that is frozen on the way': () => {
    const model = compiled(chain());
    return outcome(model, { batchSize: 4, ...each((epoch) => (model.layers[0].trainable = epoch !== 1)) });
  },
  'a loss with state of its own': () => {
    let calls = 0;
    return outcome(compiled(chain(), { loss: (a, b) => a.squaredDifference(b).mean().div(++calls) }));
  },
};

for (const [name, train] of Object.entries(CASES)) {
  test(`fit agrees with TF.js on ${name}`, async () => assertClose(await train(), await onTfjs(train), 1e-4));
}

test('a step becomes one plan unless it runs the program’s own code', async (t) => {
  const lstm = tf.layers.lstm({ units: 2, returnSequences: true, dropout: 0.1, recurrentDropout: 0.1 });
  assert.ok(await isPlanned(t, compiled(chain(lstm, tf.layers.dropout({ rate: 0.2 })), { optimizer: 'adam' })));
  assert.ok(await isPlanned(t, compiled(chain(), { loss: tf.losses.huberLoss })));
  assert.ok(!(await isPlanned(t, compiled(chain(), { metrics: [(a: tf.Tensor) => a.mean()] }))));
  assert.ok(!(await isPlanned(t, compiled(chain(tf.layers.gaussianNoise({ stddev: 1 }))))));
});

test('planned steps draw new masks, each layer its own', async () => {
  const dropouts = [0, 1].map(() => tf.layers.dropout({ inputShape: [4000], rate: 0.5 }));
  const sum = tf.layers.dense({ units: 1, kernelInitializer: 'ones' });
  const model = compiled(tf.sequential({ layers: [...dropouts, sum] }), { optimizer: tf.train.sgd(0) });
  const sums = [];
  for (let i = 0; i < 10; i++)
    sums.push(((await model.trainOnBatch(tf.ones([1, 4000]), tf.zeros([1, 1]))) as number[])[1]);
  assert.ok(new Set(sums.slice(3)).size > 3);
  // One mask used twice would keep half of the values, each times 4.
  assertClose(sums, Array(10).fill(4000), 0.2);
});

test('an id outside its embedding is refused before the weights change', async (t) => {
  const layers = [tf.layers.embedding({ inputDim: 5, outputDim: 2, inputLength: 1 }), tf.layers.flatten()];
  const model = compiled(tf.sequential({ layers }));
  assert.ok(await isPlanned(t, model, tf.fill([24, 1], 4)));
  const before = valuesOf(model.getWeights()[0]);
  await assert.rejects(model.trainOnBatch(tf.fill([24, 1], 5), y), /index value 5 is not in \[0, 4\]/);
  assert.deepEqual(valuesOf(model.getWeights()[0]), before);
});

test('a trained model leaves nothing behind', async () => {
  const counts = [];
  // The first rounds fill the cache that all op-by-op work shares.
  for (let round = 0; round < 5; round++) {
    const model = compiled(chain(tf.layers.dropout({ rate: 0.1 })), { optimizer: 'adam' });
    await model.fit(x, y, OPTIONS);
    model.dispose();
    backend.scheduler.settle();
    counts.push([tf.memory().numTensors, backend.engineInfo().bytes]);
  }
  assert.deepEqual(counts[4], counts[3]);
});

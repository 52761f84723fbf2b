import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as tf from '../src';
import { assertClose, random, scratchFolder, valuesOf } from './support';

const QUIET = { verbose: 0, shuffle: false } as const;
const column = (...values: number[]) => tf.tensor(values, [values.length, 1]);
const numbers = (scalars: unknown) => [scalars].flat().map((each) => valuesOf(each)[0]);
type DenseOptions = Partial<Parameters<typeof tf.layers.dense>[0]>;
const gain = (options: DenseOptions = {}) =>
  tf.layers.dense({ units: 1, useBias: false, kernelInitializer: 'ones', inputShape: [1], ...options });

function compiled(layers: tf.layers.Layer[], options: Partial<tf.ModelCompileArgs> = {}): tf.LayersModel {
  const model = tf.sequential({ layers });
  model.compile({ optimizer: options.optimizer ?? tf.train.sgd(0), loss: 'meanSquaredError', ...options });
  return model;
}

/** Both outputs are the input. */
function twoHeads(options: Partial<tf.ModelCompileArgs> = {}): tf.LayersModel {
  const input = tf.input({ shape: [1] });
  const outputs = ['a', 'b'].map((name) => gain({ name }).apply(input) as tf.SymbolicTensor);
  const model = tf.model({ inputs: input, outputs });
  model.compile({ optimizer: tf.train.sgd(0), loss: 'meanSquaredError', metrics: ['mae'], ...options });
  return model;
}

const lossesOf = async (fitting: Promise<tf.History>, name = 'loss') => (await fitting).history[name] as number[];

test('each output has its own figures, and lossWeights count in the total', async (t) => {
  const model = twoHeads({ lossWeights: { b: 0.25 } });
  const [x, y] = [column(0), [column(2), column(4)]];
  const expected = [8, 4, 16, 2, 4];
  assertClose(numbers(model.evaluate(x, y)), expected);
  const { history } = await model.fit(x, y, { ...QUIET, epochs: 3, validationData: [x, y] });
  assertClose(
    model.metricsNames.map((name) => history[name][2] as number),
    expected,
  );
  assertClose(
    model.metricsNames.map((name) => history[`val_${name}`][2] as number),
    expected,
  );

  const url = `file://${scratchFolder(t)}`;
  await model.save(url, { includeOptimizer: true });
  assertClose(numbers((await tf.loadLayersModel(url)).evaluate(x, y)), expected);
  assert.throws(() => twoHeads({ lossWeights: { c: 1 } }), /lossWeights .* a,b, got {"c":1}/);
});

test('sample weights count in fit, in validation and in evaluate', async () => {
  const model = compiled([gain()]);
  const [x, y, sampleWeight] = [column(0, 0, 0, 0), column(1, 2, 3, 4), tf.tensor([1, 0, 2, 0.5])];
  const before = tf.memory().numTensors;
  tf.tidy(() => assertClose(numbers(model.evaluate(x, y, { sampleWeight, batchSize: 3 })), [27 / 4]));
  const split = model.fit(x, y, { ...QUIET, sampleWeight, validationSplit: 0.5 });
  assertClose([...(await lossesOf(split)), ...(await lossesOf(split, 'val_loss'))], [1 / 2, 26 / 2]);
  const given = model.fit(x, y, { ...QUIET, validationData: [x, y, sampleWeight] });
  assertClose([...(await lossesOf(given)), ...(await lossesOf(given, 'val_loss'))], [30 / 4, 27 / 4]);
  const classWeight = { 1: 3, 2: 1, 3: 1, 4: 0 };
  assertClose(await lossesOf(model.fit(x, y, { ...QUIET, sampleWeight, classWeight })), [21 / 4]);
  assert.equal(tf.memory().numTensors, before);
  await assert.rejects(model.fit(x, y, { sampleWeight: tf.ones([3]) }), /\[3\], but there are 4 samples/);
});

test('sample weights may be for one output, or for each step', async () => {
  const model = twoHeads({ metrics: [] });
  const [x, y] = [column(0, 0), [column(1, 2), column(1, 2)]];
  for (const [name, expected] of [
    ['a', [3, 0.5, 2.5]],
    ['b', [3, 2.5, 0.5]],
  ] as const) {
    assertClose(numbers(model.evaluate(x, y, { sampleWeight: { [name]: tf.tensor([1, 0]) } as never })), expected);
  }
  const steps = compiled([gain({ inputShape: [2, 1] })]);
  const evaluate = (sampleWeight: tf.Tensor) =>
    numbers(steps.evaluate(tf.zeros([2, 2, 1]), tf.tensor([1, 2, 3, 4], [2, 2, 1]), { sampleWeight }));
  assertClose(evaluate(tf.tensor([1, 0])), [5 / 4]);
  assertClose(evaluate(tf.tensor([1, 0, 0, 1], [2, 2])), [17 / 4]);
});

test('a loss of tf.losses is weighted for each sample, and one that cannot be is refused', () => {
  const evaluate = (loss: tf.ModelCompileArgs['loss']) =>
    numbers(compiled([gain()], { loss }).evaluate(column(0, 0), column(1, 3), { sampleWeight: tf.tensor([0, 1]) }));
  assertClose(evaluate(tf.losses.meanSquaredError), [4.5]);
  assertClose(evaluate(tf.losses.huberLoss), [1.25]);
  assert.throws(() => evaluate((a, b) => a.sub(b).mean()), /must give a value for each sample/);
});

test('constraints hold after each step', async () => {
  const model = compiled([gain({ kernelConstraint: tf.constraints.maxNorm({ maxValue: 1.5 }) })], {
    optimizer: 'adam',
  });
  model.setWeights([column(1.499)]);
  await model.fit(column(1), column(9), { ...QUIET, epochs: 5 });
  assertClose(valuesOf(model.getWeights()[0]), [1.5]);
});

test('an activity regularizer is part of the loss and of its gradient, also in an inner model', async () => {
  const inner = tf.sequential({ layers: [gain({ activityRegularizer: tf.regularizers.l2({ l2: 0.5 }) })] });
  const model = compiled([tf.layers.inputLayer({ inputShape: [1] }), inner], { optimizer: tf.train.sgd(0.1) });
  const x = column(2, 2);
  assertClose(numbers(model.evaluate(x, x)), [2]);
  assertClose(await lossesOf(model.fit(x, x, { ...QUIET, epochs: 2 })), [2, 0.64 + 0.72]);
});

test('the regularizers of recurrent layers count', async () => {
  const layer = tf.layers.simpleRNN({
    units: 1,
    kernelInitializer: 'ones',
    kernelRegularizer: tf.regularizers.l2({ l2: 3 }),
  });
  const model = compiled([tf.layers.bidirectional({ layer: layer as tf.RNN, inputShape: [2, 1], mergeMode: 'sum' })]);
  assertClose(await lossesOf(model.fit(tf.zeros([1, 2, 1]), column(0), QUIET)), [6]);
});

test('labels may be integers, and a dataset’s need no last axis', async () => {
  const classes = gain({ units: 4, activation: 'softmax' });
  const model = compiled([classes], { loss: 'sparseCategoricalCrossentropy', metrics: ['accuracy'] });
  assertClose(await lossesOf(model.fit(column(1, 1), tf.tensor([3, 1], [2], 'int32'), QUIET)), [Math.log(4)]);
  const pairs = tf.data.array([1, 2].map((value) => ({ xs: [value], ys: value }))).batch(2);
  assertClose(await lossesOf(compiled([gain()]).fitDataset(pairs, { epochs: 1, verbose: 0 })), [0]);
});

test('early stopping restores the best weights, beside a plain callback', async () => {
  const model = compiled([gain()], { optimizer: tf.train.sgd(0.25) });
  const [x, y, best] = [column(1), column(9), column(5)];
  let epochs = 0;
  const before = tf.memory().numTensors;
  const callbacks = [
    { onEpochEnd: () => void epochs++ },
    tf.callbacks.earlyStopping({ patience: 2, restoreBestWeights: true }),
  ];
  await model.fit(x, y, { ...QUIET, epochs: 9, validationData: [x, best], callbacks });
  assert.deepEqual([epochs, valuesOf(model.getWeights()[0])[0], tf.memory().numTensors], [3, 5, before]);
});

test('dilated and causal convolutions do what they are told, and keep that when saved', async (t) => {
  const ones = {
    kernelSize: 2,
    dilationRate: 2,
    kernelInitializer: 'ones',
    depthwiseInitializer: 'ones',
    filters: 1,
  } as const;
  const cases: [tf.layers.Layer, number[], number[]][] = [
    [tf.layers.conv2dTranspose({ ...ones, inputShape: [1, 2, 1] }), [1, 2], [1, 2, 1, 2, 0, 0, 0, 0, 1, 2, 1, 2]],
    [tf.layers.depthwiseConv2d({ ...ones, inputShape: [3, 3, 1] }), [1, 2, 3, 4, 5, 6, 7, 8, 9], [20]],
    [tf.layers.conv1d({ ...ones, padding: 'causal', inputShape: [4, 1] }), [1, 2, 3, 4], [1, 2, 4, 6]],
  ];
  for (const [layer, values, expected] of cases) {
    const url = `file://${scratchFolder(t)}`;
    await tf.sequential({ layers: [layer] }).save(url);
    const model = await tf.loadLayersModel(url);
    const y = model.predict(tf.tensor(values, [1, ...(layer.batchInputShape.slice(1) as number[])])) as tf.Tensor;
    assertClose(valuesOf(y), expected);
    assert.deepEqual(model.outputs[0].shape.slice(1), y.shape.slice(1));
  }
});

test('normalizations train without scale or centre', async () => {
  for (const options of [{ center: false }, { scale: false }, { center: false, scale: false }]) {
    for (const make of [tf.layers.batchNormalization, tf.layers.layerNormalization]) {
      const model = compiled([
        gain({ units: 2, inputShape: [2], kernelInitializer: 'identity' }),
        make({ ...options, epsilon: 1e-6 }),
      ]);
      assertClose(await lossesOf(model.fit(tf.tensor([10, 14, 14, 10], [2, 2]), tf.zeros([2, 2]), QUIET)), [1], 1e-4);
    }
  }
});

test('freezing a layer leaves the order of the weights', () => {
  const model = tf.sequential({ layers: [gain(), tf.layers.batchNormalization(), gain()] });
  const before = model.weights;
  model.layers[0].trainable = model.layers[1].trainable = false;
  assert.deepEqual(
    model.weights.map(({ name }) => name),
    before.map(({ name }) => name),
  );
});

test('any metric of tf.metrics can be saved and loaded, and the optimizer goes with its model', async (t) => {
  const url = `file://${scratchFolder(t)}`;
  const [x, y] = [column(1), column(4)];
  const before = tf.memory().numTensors;
  const model = compiled([gain()], { optimizer: 'adam' });
  model.compile({ optimizer: 'adamax', loss: 'meanSquaredError', metrics: [tf.metrics.meanAbsolutePercentageError] });
  await model.fit(x, y, QUIET);
  await model.save(url, { includeOptimizer: true });
  const loaded = await tf.loadLayersModel(url);
  assert.deepEqual(
    (await loaded.fit(x, y, { ...QUIET, epochs: 2 })).history,
    (await model.fit(x, y, { ...QUIET, epochs: 2 })).history,
  );
  [model, loaded].forEach((each) => each.dispose());
  assert.equal(tf.memory().numTensors, before);
});

const OPTIMIZERS: Record<string, () => tf.Optimizer> = {
  momentum: () => tf.train.momentum(0.1, 0.5),
  adagrad: () => tf.train.adagrad(0.1),
  adadelta: () => tf.train.adadelta(0.1, 0.9, 0.01),
  rmsprop: () => tf.train.rmsprop(0.1, 0.9, 0.5, 0.01),
  'centered rmsprop': () => tf.train.rmsprop(0.1, 0.9, 0.5, 0.01, true),
  adam: () => tf.train.adam(0.1),
  adamax: () => tf.train.adamax(0.1),
};

for (const [name, make] of Object.entries(OPTIMIZERS)) {
  test(`${name} keeps its state by variable, and leaves nothing behind`, () => {
    const train = (withOthers: boolean) => {
      const optimizer = make();
      const own = tf.tidy(() => tf.variable(random([3])));
      for (let step = 0; step < 4; step++) {
        const others = withOthers && step % 2 === 0 ? [tf.tidy(() => tf.variable(random([step + 1])))] : [];
        optimizer.minimize(() => tf.addN([own, ...others].map((each) => each.square().sum())) as tf.Scalar, false, [
          ...others,
          own,
        ]);
        tf.dispose(others);
      }
      const values = own.dataSync();
      own.dispose();
      optimizer.dispose();
      return values;
    };
    const before = tf.memory().numTensors;
    assertClose(train(true), train(false));
    assert.equal(tf.memory().numTensors, before);
  });
}

test('loaded state finds its variables although one is frozen', async (t) => {
  const url = `file://${scratchFolder(t)}`;
  const model = compiled([gain(), gain({ kernelInitializer: tf.initializers.constant({ value: 3 }) })], {
    optimizer: 'adagrad',
  });
  const step = async (each: tf.LayersModel) => each.trainOnBatch(column(1), column(0));
  await step(model);
  model.layers[0].trainable = false;
  model.compile({ optimizer: model.optimizer, loss: 'meanSquaredError' });
  await model.save(url, { includeOptimizer: true });
  const loaded = await tf.loadLayersModel(url);
  for (let i = 0; i < 3; i++) assert.equal(await step(loaded), await step(model));
});

test('Adadelta follows its paper, centered RMSProp takes a zero gradient, and a new momentum counts', () => {
  const after = (optimizer: tf.Optimizer, gradients: number[], between = () => {}) => {
    const w = tf.variable(tf.scalar(0));
    for (const gradient of gradients) {
      optimizer.applyGradients({ [w.name]: tf.scalar(gradient) });
      between();
    }
    return w.dataSync();
  };
  assertClose(after(tf.train.adadelta(1, 0.5, 1), [4]), [-4 / 3]);
  assertClose(after(tf.train.rmsprop(1, 0.9, 0, 1e-7, true), [0]), [0]);
  const momentum = tf.train.momentum(1, 0.5);
  assertClose(
    after(momentum, [1, 0], () => momentum.setMomentum(0.25)),
    [-1.25],
  );
});

test('a csv file is read as it was saved', async (t) => {
  const path = `${scratchFolder(t)}/a.csv`;
  const read = (text: string, options = {}) => {
    writeFileSync(path, text);
    return tf.data.csv(`file://${path}`, options).toArray();
  };
  assert.deepEqual(
    await read('\uFEFF"a ""b""",c\r\n"3"" nail, bent",4\r\n\r\n"two\r\n\r\n""lines""",""\r\n5" pipe,"""x"'),
    [
      { 'a "b"': '3" nail, bent', c: 4 },
      { 'a "b"': 'two\n\n"lines"', c: undefined },
      { 'a "b"': '5" pipe', c: '"x' },
    ],
  );
  assert.deepEqual(await read(' a  b\n1   "2 3" \n', { delimWhitespace: true }), [{ a: 1, b: '2 3' }]);
  assert.deepEqual(await read('a b c\n1 "" 3\n', { delimWhitespace: true }), [{ a: 1, b: undefined, c: 3 }]);
  await assert.rejects(read('a,b\n1,"open\n2,3\n'), /ends inside a quoted field.*1,"open/);
  await assert.rejects(read('a,b\n1\n'), /Should have 2 elements/);
});

test('a shared layer, and a model within a loaded chain, go with their model', async (t) => {
  const before = tf.memory().numTensors;
  const x = tf.input({ shape: [2] });
  const shared = tf.layers.dense({ units: 2 });
  const twice = tf.model({ inputs: x, outputs: shared.apply(shared.apply(x)) as tf.SymbolicTensor });
  const chain = tf.sequential({ layers: [tf.layers.dense({ units: 2, inputShape: [2] }), twice] });
  const url = `file://${scratchFolder(t)}`;
  await chain.save(url);
  for (const model of [await tf.loadLayersModel(url), chain, twice]) model.dispose();
  assert.equal(tf.memory().numTensors, before);
});

test('a frozen model stays frozen as the first layer of a chain', async () => {
  const base = tf.sequential({ layers: [tf.layers.dense({ units: 2, inputShape: [2] })] });
  base.trainable = false;
  const before = base.getWeights()[0].arraySync();
  const chain = tf.sequential({ layers: [base, tf.layers.dense({ units: 1 })] });
  chain.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
  await chain.fit(tf.ones([2, 2]), tf.ones([2, 1]), { verbose: 0 });
  assert.deepEqual(base.getWeights()[0].arraySync(), before);
});

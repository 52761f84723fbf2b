// Models from Keras give the command's numbers here, in prediction and in training.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import * as official from '@tensorflow/tfjs';
import * as tf from '../src';
import { nativeFile } from '../src/node/native_files';
import { assertClose, onTfjs, random, scratchFolder, valuesOf } from './support';

type Row = [className: string, config?: object];

const spread = { class_name: 'RandomUniform', config: { minval: -0.5, maxval: 0.6 } };
const l2 = { class_name: 'L2', config: { l2: 0.05 } };
const sgd = { class_name: 'SGD', config: { name: 'sgd', learning_rate: 0.1, momentum: 0.5 } };
const adam = { class_name: 'AdamW', config: { name: 'adam', learning_rate: 0.02, weight_decay: 0.1, clipnorm: 0.5 } };

function chain(version: string, shape: number[], rows: Row[], training?: object) {
  const layers = [
    { class_name: 'InputLayer', config: { name: 'x', batch_input_shape: [null, ...shape] } },
    ...rows.map(([class_name, config], i) => ({
      class_name,
      config: { name: `layer_${i}`, bias_initializer: spread, ...config },
    })),
  ];
  const model_config = { class_name: 'Sequential', config: { name: 'net', layers } };
  return { keras_version: version, model_config, training_config: training };
}

async function fromMemory(modelTopology: object, weights: tf.NamedTensorMap = {}): Promise<tf.io.IOHandler> {
  const { data, specs } = await tf.io.encodeWeights(weights);
  return tf.io.fromMemory(
    specs.length > 0 ? { modelTopology, weightSpecs: specs, weightData: data } : { modelTopology },
  );
}

/** A folder in which the command has given the model its first weights, as `start`. */
function workshop(t: TestContext, modelTopology: object) {
  const folder = scratchFolder(t);
  const weft = (...args: string[]) => execFileSync(nativeFile('weft'), args, { cwd: folder, stdio: 'pipe' });
  const put = (name: string, value: unknown) => (writeFileSync(join(folder, name), JSON.stringify(value)), name);
  weft('convert', put('bare.json', { modelTopology }), 'start', '--initialize', '--weft-only');
  return {
    folder,
    load: (name: string) => tf.loadLayersModel(`file://${folder}/${name}`),
    predict(name: string, x: tf.Tensor): Float32Array {
      weft('run', name, '--input', put('x.json', x.arraySync()), '--out-dir', 'out');
      const bytes = readFileSync(join(folder, 'out', '0.npy'));
      return new Float32Array(new Uint8Array(bytes.subarray(10 + bytes.readUInt16LE(8))).buffer);
    },
    train(from: string, to: string, x: tf.Tensor, y: tf.Tensor, ...options: string[]): Record<string, number>[] {
      const data = ['--x', put('x.json', x.arraySync()), '--y', put('y.json', y.arraySync())];
      weft(
        'train',
        from,
        ...data,
        '--epochs',
        '3',
        '--batch-size',
        '4',
        '--no-shuffle',
        '--save',
        to,
        '--log',
        `${to}.csv`,
        ...options,
      );
      const [names, ...rows] = readFileSync(join(folder, `${to}.csv`), 'utf8')
        .trim()
        .split('\n')
        .map((line) => line.split(','));
      return rows.map((row) => Object.fromEntries(names.map((name, i) => [name, Number(row[i])])));
    },
  };
}

const fitting = { epochs: 3, batchSize: 4, shuffle: false, verbose: 0 } as const;
const features = random([10, 4], 3);
const images = random([10, 5, 5, 2], 4);
const words = tf.tensor2d([3, 1, 0, 0, 0, 2, 4, 1, 2, 2, 2, 0, 1, 0, 0, 0, 4, 3, 2, 1, 3, 3, 0, 0], [6, 4]);
const classes = (count: number) => tf.range(0, count).mod(3).reshape([count, 1]);
const labels = classes(10).greater(0).toFloat();
const auc = { class_name: 'AUC', config: { name: 'auc', num_thresholds: 20 } };

const cases: [title: string, topology: object, x: tf.Tensor, y: tf.Tensor][] = [
  [
    'batch normalization, frozen and not',
    chain(
      '2.15.0',
      [5, 5, 2],
      [
        ['Conv2D', { filters: 3, kernel_size: [2, 2] }],
        ['BatchNormalization', { momentum: 0.5, epsilon: 0.001 }],
        ['ReLU', { negative_slope: 0.2 }],
        ['BatchNormalization', { trainable: false }],
        ['GlobalMaxPooling2D'],
        ['Dense', { units: 3, activation: 'softmax' }],
      ],
      { loss: 'sparse_categorical_crossentropy', metrics: ['accuracy'], optimizer_config: sgd },
    ),
    images,
    classes(10),
  ],
  [
    'penalties, constraints and a figure of the whole epoch',
    chain(
      '3.9.0',
      [4],
      [
        [
          'Dense',
          {
            units: 3,
            kernel_regularizer: l2,
            activity_regularizer: l2,
            kernel_constraint: { class_name: 'MaxNorm', config: { max_value: 0.4, axis: 0 } },
          },
        ],
        ['UnitNormalization'],
        ['Dense', { units: 1, activation: 'sigmoid' }],
      ],
      { loss: 'binary_crossentropy', metrics: [auc], optimizer_config: adam },
    ),
    features,
    labels,
  ],
  [
    'logits behind a softmax that has rounded to zero',
    chain(
      '3.9.0',
      [4],
      [
        ['Rescaling', { scale: 200 }],
        ['Dense', { units: 3, activation: 'softmax' }],
      ],
      {
        loss: 'sparse_categorical_crossentropy',
        optimizer_config: { class_name: 'SGD', config: { learning_rate: 1e-4 } },
      },
    ),
    features,
    classes(10),
  ],
  [
    'masks',
    chain(
      '2.15.0',
      [4],
      [
        ['Embedding', { input_dim: 5, output_dim: 3, mask_zero: true }],
        [
          'Bidirectional',
          {
            layer: {
              class_name: 'GRU',
              config: { units: 2, reset_after: true, return_sequences: true, go_backwards: false },
            },
          },
        ],
        ['Dense', { units: 3, activation: 'softmax' }],
      ],
      { loss: 'sparse_categorical_crossentropy', metrics: ['accuracy'], optimizer_config: adam },
    ),
    words,
    words.mod(3),
  ],
  [
    'Muon with a moving average',
    chain(
      '3.16.0',
      [4],
      [
        ['Dense', { units: 3 }],
        ['Dense', { units: 1 }],
      ],
      {
        loss: 'mse',
        optimizer_config: {
          class_name: 'Muon',
          config: { learning_rate: 0.05, use_ema: true, ema_momentum: 0.5, exclude_layers: ['layer_1'] },
        },
      },
    ),
    features,
    labels,
  ],
  [
    'dropout with a seed',
    chain(
      '3.9.0',
      [4],
      [
        ['Dense', { units: 8 }],
        ['Dropout', { rate: 0.5, seed: 3 }],
        ['Dense', { units: 1 }],
      ],
      { loss: 'huber', optimizer_config: sgd },
    ),
    features,
    labels,
  ],
];

for (const [title, topology, x, y] of cases) {
  test(`a model from Keras trains as in the command: ${title}`, async (t) => {
    const shop = workshop(t, topology);
    const model = await shop.load('start');
    assertClose(valuesOf(model.predict(x)), shop.predict('start', x));

    const { history } = await model.fit(x, y, fitting);
    const log = shop.train('start', 'trained', x, y);
    for (const name of model.metricsNames) {
      assertClose(
        history[name] as number[],
        log.map((epoch) => epoch[name]),
        1e-4,
      );
    }
    assertClose(valuesOf(model.predict(x)), shop.predict('trained', x), 1e-4);
    assert.equal(tf.explain(model).train?.path, 'plan');
    if (title.includes('seed')) return;

    // Each goes on from the other's save.
    await model.save(`file://${shop.folder}/saved`, { includeOptimizer: true });
    shop.train('saved', 'further', x, y);
    const again = await shop.load('trained');
    await again.fit(x, y, fitting);
    assertClose(valuesOf(again.predict(x)), shop.predict('further', x), 1e-4);
  });
}

test('what compile names follows Keras too, beside a metric of the program’s', async (t) => {
  const shop = workshop(t, cases[2][1]);
  const model = await shop.load('start');
  const highest = (_: tf.Tensor, output: tf.Tensor) => output.max(-1);
  model.compile({ optimizer: 'adam', loss: 'sparseCategoricalCrossentropy', metrics: [highest, 'accuracy'] });
  const { history } = await model.fit(features, classes(10), fitting);
  const log = shop.train('start', 'trained', features, classes(10), '--optimizer', 'adam');
  assert.deepEqual(Object.keys(history).sort(), ['acc', 'highest', 'loss']);
  assert.ok(log[0].loss > 20, 'a clipped entropy is at most 16.2');
  assertClose(
    history.loss as number[],
    log.map(({ loss }) => loss),
    1e-4,
  );
});

test('evaluation adds up over all batches, and training leaks nothing', async (t) => {
  const shop = workshop(t, cases[1][1]);
  const before = tf.memory().numTensors;
  const model = await shop.load('start');
  const figures = (batchSize: number) =>
    tf.tidy(() => (model.evaluate(features, labels, { batchSize }) as tf.Scalar[]).map((each) => each.arraySync()));
  assertClose(figures(3), figures(10));
  const batches = tf.data.generator(function* () {
    for (const start of [0, 5]) yield { xs: features.slice(start, 5), ys: labels.slice(start, 5) };
  });
  const ofDataset = (await model.evaluateDataset(batches, {})) as tf.Scalar[];
  assertClose(
    ofDataset.map((each) => each.arraySync()),
    figures(10),
  );
  tf.dispose(ofDataset);
  await model.fit(features, labels, { ...fitting, validationSplit: 0.3 });
  await model.fitDataset(batches, { epochs: 2, verbose: 0 });
  await model.trainOnBatch(features, labels);
  model.dispose();
  assert.equal(tf.memory().numTensors, before);
});

test('layers can be looked up, changed, frozen and given a new head', async (t) => {
  const shop = workshop(t, cases[0][1]);
  const base = await shop.load('start');
  assert.ok(base instanceof tf.Sequential);
  assert.deepEqual(
    base.layers.slice(1, 4).map((layer) => layer.getClassName()),
    ['Conv2D', 'BatchNormalization', 'ReLU'],
  );
  const trunk = tf.model({ inputs: base.inputs, outputs: base.getLayer('layer_4').output });
  const predict = () => Array.from(valuesOf(trunk.predict(images)));
  const first = predict();
  Object.assign(base.getLayer('layer_1'), { epsilon: 3 });
  assert.notDeepEqual(predict(), first);

  trunk.trainable = false;
  const frozen = predict();
  const model = tf.sequential({ layers: [trunk, tf.layers.dense({ units: 1 })] });
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
  const { history } = await model.fit(images, labels, fitting);
  assert.ok(history.loss[2] < history.loss[0]);
  assert.deepEqual(predict(), frozen);

  await model.save(`file://${shop.folder}/headed`);
  assertClose(shop.predict('headed', images), valuesOf(model.predict(images)));
  assertClose(valuesOf((await shop.load('headed')).predict(images)), valuesOf(model.predict(images)));
});

const tensorOf = (name: string, dtype = 'float32', output = 0) => ({
  class_name: '__keras_tensor__',
  config: { dtype, keras_history: [name, 0, output] },
});
const applied = (class_name: string, name: string, config: object, args: unknown[], kwargs = {}) => ({
  module: class_name in { Multiply: 0, Mod: 0, Subtract: 0 } ? 'keras.src.ops.numpy' : 'keras.layers',
  class_name,
  name,
  config: { name, ...config },
  inbound_nodes: args.length > 0 ? [{ args, kwargs }] : [],
});
const graph = (layers: object[], ...outputs: [string, number?][]) => ({
  keras_version: '3.9.0',
  model_config: {
    class_name: 'Functional',
    config: {
      name: 'net',
      layers,
      input_layers: [['x', 0, 0]],
      output_layers: outputs.map(([name, output = 0]) => [name, 0, output]),
    },
  },
});
const input = (dtype: string, ...shape: number[]) =>
  applied('InputLayer', 'x', { batch_shape: [null, ...shape], dtype }, []);

test('ops compute in the types that Keras gives them', async () => {
  const hashed = graph(
    [
      input('int64', 1),
      applied('Multiply', 'big', {}, [tensorOf('x', 'int64'), 100003]),
      applied('Mod', 'row', {}, [tensorOf('big', 'int64'), 97]),
    ],
    ['row'],
  );
  const hashing = await tf.loadLayersModel(await fromMemory(hashed));
  assert.deepEqual(
    [...valuesOf(hashing.predict(tf.tensor2d([[2_000_000]], [1, 1], 'int32')))],
    [(2_000_000 * 100003) % 97],
  );

  const centred = graph(
    [
      input('uint8', 1),
      applied('Subtract', 'less', {}, [tensorOf('x', 'uint8'), 128]),
      applied('Identity', 'y', {}, [tensorOf('less')]),
    ],
    ['y'],
  );
  assert.deepEqual(
    [...valuesOf((await tf.loadLayersModel(await fromMemory(centred))).predict(tf.tensor2d([[5]])))],
    [-123],
  );
});

test('the arguments of a call hold, and a layer with several outputs runs once', async (t) => {
  const x = random([2, 3, 4]);
  const attention = applied(
    'MultiHeadAttention',
    'look',
    { num_heads: 2, key_dim: 2 },
    [tensorOf('x'), tensorOf('x')],
    { use_causal_mask: true },
  );
  const shop = workshop(t, graph([input('float32', 3, 4), attention], ['look']));
  const model = await shop.load('start');
  assertClose(valuesOf(model.predict(x)), shop.predict('start', x));
  await model.save(`file://${shop.folder}/saved`);
  assertClose(shop.predict('saved', x), shop.predict('start', x));

  const reader = applied('LSTM', 'read', { units: 2, stateful: true, return_state: true }, [tensorOf('x')]);
  const other = workshop(t, graph([input('float32', 3, 4), reader], ['read', 0], ['read', 1], ['read', 2]));
  const stateful = await other.load('start');
  const last = () => valuesOf((stateful.predict(x) as tf.Tensor[])[1]);
  assertClose(last(), other.predict('start', x));
  assert.notDeepEqual(last(), other.predict('start', x));
  stateful.resetStates();
  assertClose(last(), other.predict('start', x));
});

test('a class of the program’s runs among the engine’s layers', async () => {
  class Gain extends tf.layers.Layer {
    static className = 'Gain';
    gain!: tf.LayerVariable;
    override build() {
      this.gain = this.addWeight('gain', [1], 'float32', tf.initializers.ones());
    }
    override call(x: tf.Tensor[]) {
      return x[0].mul(this.gain.read());
    }
  }
  tf.serialization.registerClass(Gain);
  const topology = chain('2.15.0', [2], [['Gain'], ['ReLU', { negative_slope: 0.25 }]]);
  const model = await tf.loadLayersModel(await fromMemory(topology, { 'net/layer_0/gain': tf.tensor1d([2]) }));
  assert.deepEqual([...valuesOf(model.predict(tf.tensor2d([[-8, 3]])))], [-4, 6]);
});

class Block extends tf.layers.Layer {
  static className = 'Block';
  readonly att = tf.kerasLayer('MultiHeadAttention', { numHeads: 1, keyDim: 1, useBias: false });
  readonly lastDense = tf.layers.dense({ units: 1 });
  override call([x]: tf.Tensor[]) {
    return this.lastDense.apply(this.att.apply([x, x], { useCausalMask: true })) as tf.Tensor;
  }
}

test('a class of the program’s holds layers, which get the file’s weights and optimizer state', async (t) => {
  tf.serialization.registerClass(Block);
  const training = {
    loss: 'mse',
    optimizer_config: { class_name: 'SGD', config: { learning_rate: 0, momentum: 0.5 } },
  };
  const topology = chain('3.16.0', [2, 1], [['Block']], training);
  const projections = ['query', 'key', 'value', 'output'];
  const values = [...[0, 1, 2, 3].map((value) => tf.fill([1, 1, 1], value)), tf.tensor2d([[10]]), tf.tensor1d([1])];
  // With a rate of 0, a step adds half of the saved momentum: 2 to the bias.
  const state = [tf.scalar(5), tf.scalar(0), ...values.slice(0, 5).map((each) => tf.zerosLike(each)), tf.tensor1d([4])];
  for (const names of [
    [...projections.map((each) => `att/${each}_dense/vars/0`), 'last_dense/vars/0', 'last_dense/vars/1'].map(
      (each) => `layers/block/${each}`,
    ),
    [...projections.map((each) => `multi_head_attention_3/${each}/kernel`), 'dense_7/kernel', 'dense_7/bias'].map(
      (each) => `layer_0/${each}`,
    ),
  ]) {
    const own = await tf.io.encodeWeights(values.map((tensor, i) => ({ name: names[i], tensor })));
    const saved = await tf.io.encodeWeights(
      state.map((tensor, i) => ({ name: `optimizer/vars/${i}`, tensor })),
      'optimizer',
    );
    const model = await tf.loadLayersModel(
      tf.io.fromMemory({
        modelTopology: topology,
        weightSpecs: [...own.specs, ...saved.specs],
        weightData: [own.data, saved.data],
      }),
    );
    // Each step gets the mean of the steps so far, times 2 * 3 * 10, plus 1.
    const x = tf.tensor3d([[[1], [3]]]);
    assertClose(valuesOf(model.predict(x)), [61, 121]);
    assert.equal(model.optimizer.iterations, 5);
    await model.fit(x, x, { verbose: 0 });
    assertClose(valuesOf(model.predict(x)), [63, 123]);

    const url = `file://${scratchFolder(t)}`;
    await model.save(url);
    assertClose(valuesOf((await tf.loadLayersModel(url)).predict(x)), [63, 123]);
    assert.equal(model.trainableWeights.length, 6);
    model.trainable = false;
    assert.equal(model.trainableWeights.length, 0);
  }
});

test('state that does not fit the trainable weights is reported at the first step', async (t) => {
  const training = { loss: 'mse', optimizer_config: { class_name: 'Adagrad', config: { learning_rate: 0.5 } } };
  const own = await tf.io.encodeWeights({ 'layer_0/kernel': tf.ones([1, 1]) });
  const state = [tf.scalar(5), tf.scalar(0.5), tf.ones([3, 3]), tf.ones([1, 1])];
  const saved = await tf.io.encodeWeights(
    state.map((tensor, i) => ({ name: `optimizer/vars/${i}`, tensor })),
    'optimizer',
  );
  const warn = t.mock.method(console, 'warn', () => {});
  const model = await tf.loadLayersModel(
    tf.io.fromMemory({
      modelTopology: chain('3.16.0', [1], [['Dense', { units: 1, use_bias: false }]], training),
      weightSpecs: [...own.specs, ...saved.specs],
      weightData: [own.data, saved.data],
    }),
  );
  assert.equal(warn.mock.callCount(), 0);
  await model.fit(tf.ones([1, 1]), tf.zeros([1, 1]), { epochs: 2, verbose: 0 });
  assert.equal(model.optimizer.iterations, 2);
  assert.equal(warn.mock.callCount(), 1);
  assert.match(warn.mock.calls[0].arguments[0], /starts afresh/);
});

test('TF.js’s own loadLayersModel gives Keras’s numbers, and the artifacts stay as they were', async () => {
  const topology = chain('2.15.0', [1, 2, 1], [['UpSampling2D', { size: [1, 2], interpolation: 'bilinear' }]]);
  const handler = await fromMemory(topology);
  const model = await official.loadLayersModel(handler);
  assertClose(valuesOf(model.predict(tf.tensor4d([0, 4], [1, 1, 2, 1]))), [0, 1, 3, 4]);
  assert.equal(JSON.stringify((await handler.load?.())?.modelTopology), JSON.stringify(topology));
  assert.match((model.toJSON(null, false) as { class_name: string }).class_name, /^WeftOnly>/);
});

test('on another back end, a model that TF.js predicts rightly is all its own', async (t) => {
  const shop = workshop(t, chain('2.15.0', [4], [['Dense', { units: 3 }], ['BatchNormalization']]));
  const expected = shop.predict('start', features);
  await onTfjs(async () => {
    const model = await shop.load('start');
    assertClose(valuesOf(model.predict(features)), expected);
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
    await model.fit(features, random([10, 3]), fitting);
  });
});

test('faults are named: an unknown option, and settings that cannot be used', async () => {
  await assert.rejects(
    tf.loadLayersModel(await fromMemory(chain('2.15.0', [4], [['Dense', { units: 1, colour: 'red' }]]))),
    /colour/,
  );
  const model = await tf.loadLayersModel(
    await fromMemory(chain('2.15.0', [4], [['Dense', { units: 1 }]], { loss: 'my_loss', optimizer_config: sgd })),
  );
  assert.equal(valuesOf(model.predict(features)).length, 10);
  await assert.rejects(model.fit(features, labels), /cannot be used.*my_loss/s);
});

test('a model that release 0.1.0 saved from JavaScript loads with its optimizer', async () => {
  const layers = [
    { class_name: 'InputLayer', config: { name: 'x', batch_input_shape: [null, 2], dtype: 'float32' } },
    { class_name: 'Dense', config: { name: 'dense', units: 2, use_bias: false, trainable: true } },
    { class_name: 'UnitNormalization', config: { name: 'unit', axis: -1, trainable: true } },
  ];
  const stamps = { keras_version: 'tfjs-layers 4.22.0', backend: 'weft', numbers_of: 'keras3', weft_native: true };
  const own = await tf.io.encodeWeights({
    'dense/kernel': tf.tensor2d([
      [3, 4],
      [0, 1],
    ]),
  });
  const state = await tf.io.encodeWeights(
    { iter: tf.scalar(7, 'int32'), 'net_layers/0_dense/kernel/momentum': tf.ones([2, 2]) },
    'optimizer',
  );
  const model = await tf.loadLayersModel(
    tf.io.fromMemory({
      modelTopology: { class_name: 'Sequential', config: { name: 'net', layers }, ...stamps },
      trainingConfig: {
        loss: 'mean_squared_error',
        metrics: [],
        optimizer_config: { class_name: 'Momentum', config: { learningRate: 0.5, momentum: 0.5, useNesterov: false } },
      },
      weightSpecs: [...own.specs, ...state.specs],
      weightData: [own.data, state.data],
    }),
  );
  const x = tf.tensor2d([[1, 0]]);
  assertClose(valuesOf(model.predict(x)), [0.6, 0.8]);
  await model.trainOnBatch(x, tf.tensor2d([[0.6, 0.8]]));
  assert.equal(model.optimizer.iterations, 8);
  assertClose(valuesOf(model.getWeights()[0]), [2.75, 3.75, -0.25, 0.75]);
});

test('shared layers stay shared through a save, and go with their model', async (t) => {
  const dense = { ...applied('Dense', 'shared', { units: 4 }, [tensorOf('x')]), shared_object_id: 1 };
  const layers = [
    input('float32', 3, 4),
    dense,
    applied('TimeDistributed', 'steps', { layer: dense }, [tensorOf('shared')]),
    // It reads one tensor twice, which a later layer needs too.
    applied('Multiply', 'square', {}, [[tensorOf('steps'), tensorOf('steps')]]),
    applied('Add', 'y', {}, [[tensorOf('square'), tensorOf('steps')]]),
  ].map((layer) => ({ ...layer, module: 'keras.layers' }));
  const shop = workshop(t, graph(layers, ['y']));
  const x = random([2, 3, 4]);
  const before = tf.memory().numTensors;
  const model = await shop.load('start');
  await model.save(`file://${shop.folder}/saved`);
  const again = await shop.load('saved');
  assert.equal(again.weights.length, 2);
  tf.tidy(() => assertClose(valuesOf(again.predict(x)), shop.predict('start', x)));
  model.dispose();
  again.dispose();
  assert.equal(tf.memory().numTensors, before);
});

test('the weights may fix a size that the input leaves open', async () => {
  const topology = chain('2.15.0', [null as unknown as number], [['Normalization'], ['Flatten']]);
  const weights = { mean: tf.tensor1d([1, 2]), variance: tf.tensor1d([4, 4]), count: tf.scalar(0) };
  const model = await tf.loadLayersModel(await fromMemory(topology, weights));
  assertClose(valuesOf(model.predict(tf.tensor2d([[3, 8]]))), [1, 3]);
});

test('a model that takes any size may have many channels', async () => {
  const topology = chain('2.15.0', [null, null, 2048] as number[], [['UpSampling2D', { size: [2, 2] }]]);
  const model = await tf.loadLayersModel(await fromMemory(topology));
  assert.deepEqual(model.outputs[0].shape, [null, null, null, 2048]);
  assert.deepEqual((model.predict(tf.ones([1, 2, 3, 2048])) as tf.Tensor).shape, [1, 4, 6, 2048]);
});

test('a model that takes strings predicts and trains as on their positions', async () => {
  const vocabulary = ['snake_case', 'the', 'cat'];
  const text = chain(
    '3.16.0',
    [],
    [['TextVectorization', { vocabulary, standardize: 'lower', output_sequence_length: 2 }]],
  );
  const numbers = chain('3.16.0', [2], []);
  Object.assign(text.model_config.config.layers[0].config, { dtype: 'string' });
  const texts = tf.tensor(['The cat', 'snake_case', 'a cat', '', 'cat the end']);
  const positions = tf.tensor([3, 4, 2, 0, 1, 4, 0, 0, 4, 3], [5, 2]);
  const y = tf.tensor([[1], [2], [3], [4], [5]]);
  const results = [];
  for (const [topology, x] of [
    [text, texts],
    [numbers, positions],
  ] as const) {
    const dense = { name: 'dense', units: 1, bias_initializer: spread };
    topology.model_config.config.layers.push({ class_name: 'Dense', config: dense });
    const weights = { 'dense/kernel': tf.tensor([[0.1], [0.2]]), 'dense/bias': tf.zeros([1]) };
    const model = await tf.loadLayersModel(await fromMemory(topology, weights));
    model.compile({ optimizer: tf.train.sgd(0.01), loss: 'meanSquaredError' });
    const { history } = await model.fit(x, y, {
      epochs: 2,
      batchSize: 2,
      shuffle: false,
      validationData: [x, y],
      verbose: 0,
    });
    const outputs = [model.predict(x, { batchSize: 3 }), model.evaluate(x, y)] as tf.Tensor[];
    results.push([...outputs.flatMap((each) => [...each.dataSync()]), ...(history.val_loss as number[])]);
  }
  assertClose(results[0], results[1]);
});

test('a model from Keras saves as Keras’s files', async (t) => {
  const training = { loss: 'mse', optimizer_config: sgd };
  const shop = workshop(t, chain('3.15.0', [3], [['Dense', { units: 2 }]], training));
  const model = await shop.load('start');
  const x = random([4, 3], 1);
  await model.fit(x, random([4, 2], 2), { verbose: 0 });
  await model.save(`file://${shop.folder}/back/trained.keras`);
  assertClose(shop.predict('back/trained.keras', x), valuesOf(model.predict(x) as tf.Tensor));
  await model.save(`file://${shop.folder}/trained.weights.h5`);
  assert.equal(readFileSync(join(shop.folder, 'trained.weights.h5')).toString('latin1', 1, 4), 'HDF');
  await assert.rejects(model.save(`file://${shop.folder}/trained.h5`), /weights\.h5/);
});

import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import * as tf from '../src';
import { backend } from '../src/node/native_backend';
import { assertClose, countKernels, onTfjs, random, valuesOf } from './support';

const [x, y] = [random([6, 4, 3]), random([6, 2], 2)];
const seeded = {
  kernelInitializer: tf.initializers.glorotUniform({ seed: 7 }),
  recurrentInitializer: tf.initializers.glorotUniform({ seed: 8 }),
};

let temperature = 1;
class Tempered extends tf.serialization.Serializable {
  static readonly className = 'tempered';
  apply(values: tf.Tensor): tf.Tensor {
    return values.div(temperature);
  }
  getConfig() {
    return {};
  }
}
tf.serialization.registerClass(Tempered);

function build(activation = 'tanh'): tf.LayersModel {
  const model = tf.sequential({
    layers: [
      tf.layers.conv1d({ inputShape: [4, 3], filters: 9, kernelSize: 1, kernelRegularizer: 'l1l2', ...seeded }),
      tf.layers.batchNormalization(),
      tf.layers.simpleRNN({ units: 5, activation: activation as 'tanh', ...seeded }),
      tf.layers.dense({ units: 2, activation: 'softmax', ...seeded }),
    ],
  });
  model.compile({ optimizer: tf.train.adam(0.01, 0.9, 0.999, 0.01), loss: 'meanSquaredError' });
  return model;
}

// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Loose = any;
const linear = (tf.layers.activation({ activation: 'linear' }) as Loose).activation;

function wrap(t: TestContext, target: Loose, name: string, after: (result: tf.Tensor) => unknown): void {
  const original = target[name];
  t.mock.method(target, name, function (this: unknown, ...given: unknown[]) {
    return after(original.apply(this, given));
  });
}

const CHANGES: Record<string, (layers: Loose[], model: Loose, t: TestContext) => unknown> = {
  'a setting of a layer': ([, norm]) => (norm.epsilon = 2),
  'an element of a setting': ([conv]) => (conv.strides[0] = 2),
  'an activation': ([, , , dense]) => (dense.activation = linear),
  'the activation of a cell': ([, , rnn]) => (rnn.cell.activation = linear),
  'a method of one layer': ([, , , dense], _, t) => wrap(t, dense, 'call', (result) => result.mul(2)),
  'a method of a class': ([, , , dense], _, t) =>
    wrap(t, Object.getPrototypeOf(dense), 'call', (result) => result.mul(2)),
  'a method of an activation': ([, , rnn], _, t) => wrap(t, rnn.cell.activation, 'apply', (result) => result.mul(2)),
  'a regularizer': ([conv]) => (conv.kernelRegularizer.l2 = 1),
  'an added loss': ([conv]) => conv.addLoss(() => conv.kernel.read().square().sum()),
  'a constraint': ([conv]) => (conv.kernel.constraint = tf.constraints.nonNeg()),
  'a frozen weight': ([conv]) => (conv.kernel.trainable = false),
  'the rate': (_, { optimizer }) => (optimizer.learningRate = 0.3),
  'a method of the optimizer': (_, { optimizer }, t) => t.mock.method(optimizer, 'applyGradients', () => undefined),
  'a gradient': (_, __, t) => {
    const own = tf.getGradient('Tanh');
    t.after(() => tf.registerGradient(own));
    tf.registerGradient({ kernelName: 'Tanh', gradFunc: (dy) => ({ x: () => (dy as tf.Tensor).neg() }) });
    return () => tf.registerGradient(own);
  },
  'a kernel': () => {
    const own = tf.getKernel('Mean', tf.getBackend());
    const register = (kernel: tf.KernelConfig) => {
      tf.unregisterKernel('Mean', own.backendName);
      tf.registerKernel(kernel);
    };
    register({
      ...own,
      kernelFunc: (call) =>
        tf.tidy(() =>
          tf
            .engine()
            .makeTensorFromTensorInfo(own.kernelFunc(call) as tf.TensorInfo)
            .mul(2),
        ),
    });
    return () => register(own);
  },
};

for (const [name, change] of Object.entries(CHANGES)) {
  test(`a change to ${name} shows at the next call`, async (t) => {
    const run = async (changes: boolean) => {
      const model = build();
      const step = async () => [
        ...valuesOf(model.predict(x)),
        ...valuesOf(model.evaluate(x, y)),
        (await model.trainOnBatch(x, y)) as number,
      ];
      for (let i = 0; i < 3; i++) await step();
      const undo = changes && change(model.layers, model, t);
      const results = [...(await step()), ...(await step())];
      if (/gradient|kernel/.test(name) && undo) (undo as () => void)();
      t.mock.restoreAll();
      return results;
    };
    const expected = await onTfjs(() => run(true));
    assertClose(await run(true), expected, 1e-4);
    const unchanged = await run(false);
    assert.ok(unchanged.some((value, i) => Math.abs(value - expected[i]) > 1e-3));
  });
}

test('the program’s own code runs on every call, and explain says so', async (t) => {
  const [plain, own] = [build(), build('tempered')];
  assert.deepEqual(tf.explain(plain), {});
  for (let i = 0; i < 3; i++) {
    for (const model of [plain, own]) await model.trainOnBatch(x, y);
  }
  const before = valuesOf(own.predict(x));
  temperature = 4;
  assert.notDeepEqual(valuesOf(own.predict(x)), before);
  assert.match(tf.explain(own).predict?.reason ?? '', /activation of the layer 'simple_rnn_cell.* own code/);
  assert.equal(tf.explain(own).train?.path, 'ops');

  plain.predict(x);
  assert.deepEqual(tf.explain(plain), { train: { path: 'plan' }, predict: { path: 'plan' } });
  assert.equal(await countKernels(t, () => plain.predict(x)), 0);
  await tf.profile(() => plain.predict(x));
  assert.match(tf.explain(plain).predict?.reason ?? '', /profile/);
});

test('a rate that changes with each step, and a loss of the program’s, make no new plans', async () => {
  for (const loss of ['meanSquaredError', (a: tf.Tensor, b: tf.Tensor) => a.sub(b).abs()]) {
    const model = build();
    model.compile({ optimizer: model.optimizer, loss });
    const plansAfter = async (steps: number) => {
      for (let i = 0; i < steps; i++) {
        (model.optimizer as Loose).learningRate *= 0.99;
        await model.trainOnBatch(x, y);
      }
      return backend.engineInfo().plansBuilt;
    };
    assert.equal(await plansAfter(8), await plansAfter(20));
    assert.equal(tf.explain(model).train?.path, typeof loss === 'string' ? 'plan' : 'ops');
  }
});

test('an error in a step reaches the caller, and changes nothing', async () => {
  const model = build();
  for (let i = 0; i < 3; i++) await model.trainOnBatch(x, y);
  const before = model.getWeights().map(valuesOf);
  (model.layers[3] as Loose).kernel = (model.layers[0] as Loose).kernel;
  await assert.rejects(model.trainOnBatch(x, y), /must equal the last dim/);
  assert.deepEqual([model.getWeights().map(valuesOf), model.optimizer.iterations], [before, 3]);
});

test('Math.random is called as often as TF.js calls it', async (t) => {
  const count = async () => {
    const model = tf.sequential({
      layers: [
        tf.layers.timeDistributed({ inputShape: [null, 3], layer: tf.layers.dropout({ rate: 0.1 }) }),
        tf.layers.lstm({ units: 2, dropout: 0.1, recurrentDropout: 0.1, ...seeded }),
      ],
    });
    model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
    const { mock } = t.mock.method(Math, 'random');
    for (let i = 0; i < 5; i++) await model.trainOnBatch(x, y);
    model.predict(x);
    const calls = mock.callCount();
    mock.restore();
    return calls;
  };
  assert.equal(await count(), await onTfjs(count));
});

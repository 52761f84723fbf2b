import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '../src';
import { backend } from '../src/node/native_backend';
import { assertClose, onTfjs, random, smallConvnet } from './support';

const image = () => random([2, 11, 9, 5]);
const ids = () => tf.tensor1d([3, 0, 2, 2], 'int32');
const gradientOf = (f: (x: tf.Tensor4D) => tf.Tensor) => () =>
  tf.grad((x) =>
    f(x as tf.Tensor4D)
      .square()
      .sum(),
  )(image());

const CASES: Record<string, () => tf.Tensor> = {
  'a chain that broadcasts': () =>
    image()
      .mul(random([9, 1], 2))
      .add(3)
      .tanh()
      .sub(random([5], 3)),
  'a reduction over no axes': () => image().sum([]),
  'a reshaped view': () =>
    image()
      .reshape([-1, 5])
      .matMul(random([7, 5], 2), false, true),
  'explicit padding': () =>
    tf.conv2d(image() as tf.Tensor4D, random([3, 2, 5, 4], 2) as tf.Tensor4D, 2, [
      [0, 0],
      [1, 2],
      [0, 1],
      [0, 0],
    ]),
  'a rounded pool': () => tf.avgPool(image() as tf.Tensor4D, 3, 2, 1, 'ceil'),
  'a flat picture, resized and made whole': () =>
    tf.image.resizeBilinear(tf.fill<tf.Rank.R3>([37, 41, 3], 15), [23, 19]).toInt(),
  'a gather with computed indices': () => image().gather(ids().add(tf.scalar(1, 'int32')), 2),
  'a split into one part': () => tf.split(image(), 1, 1)[0],
  'more results than the shared buffer holds': () => tf.addN(tf.unstack(random([300, 2]))),
  'a complex transform': () => tf.spectral.rfft(random([3, 12])),
  pixels: () => tf.browser.fromPixels({ data: Uint8Array.from({ length: 24 }, (_, i) => i * 10), width: 3, height: 2 }),
  'the gradient of a convolution': gradientOf((x) => tf.conv2d(x, random([3, 3, 5, 4], 2) as tf.Tensor4D, 2, 'same')),
  'the gradient of a depthwise convolution': gradientOf((x) =>
    tf.depthwiseConv2d(x, random([3, 3, 5, 2], 2) as tf.Tensor4D, 1, 'valid'),
  ),
  'the gradient of a pool': gradientOf((x) => tf.maxPool(tf.elu(x), 3, 2, 'same')),
};

for (const [name, make] of Object.entries(CASES)) {
  test(`${name} agrees with TF.js, before and after it has a plan`, async () => {
    const expected = await onTfjs(make);
    for (let run = 0; run < 4; run++) {
      const actual = tf.tidy(make);
      assert.deepEqual([actual.shape, actual.dtype], [expected.shape, expected.dtype]);
      assertClose(run % 2 === 0 ? actual.dataSync() : await actual.data(), expected.dataSync(), 1e-4);
    }
  });
}

test('every kernel of the cpu back end has one here', () => {
  const own = new Set(tf.getKernelsForBackend('weft').map(({ kernelName }) => kernelName));
  const missing = tf.getKernelsForBackend('cpu').filter(({ kernelName }) => !own.has(kernelName));
  assert.deepEqual(missing, []);
});

test('both names are one back end', async () => {
  assert.equal(tf.getBackend(), 'tensorflow');
  const x = tf.range(0, 100).square();
  assert.ok(await tf.setBackend('weft'));
  assert.equal(tf.backend(), backend);
  assert.equal(x.sum().dataSync()[0], 328350);
  await tf.setBackend('tensorflow');
});

test('a tensor moves to another back end and back', async () => {
  const x = tf.range(0, 100).add(1);
  assert.equal(await onTfjs(() => x.sum().dataSync()[0]), 5050);
  assert.equal(x.max().dataSync()[0], 100);
});

test('strings keep their bytes', async () => {
  const strings = ['', 'naïve', '日本\0語'];
  assert.deepEqual(await tf.tensor1d(strings).tile([2]).data(), [...strings, ...strings]);
  assert.deepEqual(tf.fill([1], 'día').dataSync(), ['día']);
});

test('a tensor may be disposed while it is read', async () => {
  const counts = ({ numTensors, numDataBuffers, numBytes } = tf.memory()) => [numTensors, numDataBuffers, numBytes];
  const before = counts();
  const y = tf.tidy(() => tf.range(0, 1000).mul(2));
  const reading = y.data();
  y.dispose();
  assert.deepEqual(counts(), before);
  assert.equal((await reading)[999], 1998);
});

test('an index out of range throws at the call, even if it is still to be computed', () => {
  const indices = tf.range(0, 200, 1, 'int32').mul(tf.scalar(2, 'int32'));
  assert.throws(() => tf.gather(random([300]), indices), /index value 300 is not in \[0, 299\]/);
});

test('`data` leaves the event loop running', async () => {
  const a = random([300, 300]);
  let turned = false;
  setImmediate(() => (turned = true));
  const product = tf.tidy(() => a.matMul(a).matMul(a).matMul(a));
  const bytesBefore = backend.engineInfo().bytes;
  const reading = product.data();
  assert.equal(backend.engineInfo().bytes, bytesBefore);
  await reading;
  assert.ok(turned);
});

test('`fit` gives the losses and weights of TF.js, and lets the event loop run', async () => {
  const train = async () => {
    const model = smallConvnet();
    model.compile({ optimizer: tf.train.momentum(0.05, 0.9), loss: 'categoricalCrossentropy' });
    const labels = tf.oneHot(tf.range(0, 20, 1, 'int32').mod(tf.scalar(3, 'int32')), 3).toFloat();
    const options = { epochs: 3, batchSize: 8, shuffle: false, verbose: 0, yieldEvery: 'never' } as const;
    const { history } = await model.fit(random([20, 9, 9, 2]), labels, options);
    return [...(history.loss as number[]), ...model.getWeights().flatMap((weight) => [...weight.dataSync()])];
  };
  const expected = await onTfjs(train);
  let turned = false;
  setImmediate(() => (turned = true));
  assertClose(await train(), expected, 1e-4);
  assert.ok(turned);
});

test('a loop that never reads keeps the engine small', () => {
  const weights = tf.variable(random([200, 30]));
  const optimizer = tf.train.adam(0.05);
  const tensorsAfter = (steps: number) => {
    for (let i = 0; i < steps; i++) optimizer.minimize(() => weights.sub(1).square().mean(), false, [weights]);
    return backend.engineInfo().tensors;
  };
  const early = tensorsAfter(20);
  assert.ok(tensorsAfter(200) <= early);
  assertClose(weights.mean().dataSync(), [1], 1e-2);
});

test('a kernel that a library registers for another back end is found', async (t) => {
  type Cpu = {
    data: { get(id: object): { values: Float32Array } };
    makeTensorInfo(shape: number[], dtype: string, values: Float32Array): tf.TensorInfo;
  };
  const fromOps: tf.KernelFunc = ({ inputs }) => tf.mul(inputs.x as tf.Tensor, 3);
  const fromValues: tf.KernelFunc = ({ inputs: { x }, backend: cpu }) => {
    const { dataId, shape } = x as tf.Tensor;
    return (cpu as Cpu).makeTensorInfo(
      shape,
      'float32',
      (cpu as Cpu).data.get(dataId).values.map((value) => 3 * value),
    );
  };
  t.after(() => tf.setBackend('tensorflow'));
  for (const [backendName, kernelFunc] of [
    ['tensorflow', fromOps],
    ['cpu', fromOps],
    ['cpu', fromValues],
  ] as const) {
    tf.registerKernel({ kernelName: 'Triple', backendName, kernelFunc });
    for (const active of ['tensorflow', 'weft']) {
      await tf.setBackend(active);
      const x = tf.range(0, 100).add(1);
      assert.equal((tf.engine().runKernel('Triple', { x }) as tf.Tensor).add(x).sum().arraySync(), 4 * 5050);
    }
    tf.unregisterKernel('Triple', backendName);
  }
  assert.throws(() => tf.engine().runKernel('Triple', { x: tf.scalar(1) }), /'Triple' not registered/);
});

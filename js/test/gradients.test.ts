import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '../src';
import { assertClose, onTfjs, random, valuesOf } from './support';

// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Op = (x: any) => tf.Tensor;
const ints = (values: number[] | number[][]) => tf.tensor(values, undefined, 'int32');
const fixed = (...shape: number[]) => random(shape, 5) as never;
const IMAGE = [2, 5, 5, 2];
const seeded = { kernelInitializer: tf.initializers.glorotUniform({ seed: 1 }) };
const lstm = tf.layers.lstm({ units: 3, ...seeded, recurrentActivation: 'sigmoid', returnSequences: true });
lstm.apply(tf.input({ shape: [null, 2] }));

const CASES: Record<string, [shape: number[], op: Op]> = {
  sigmoid: [[7], tf.sigmoid],
  tanh: [[40], tf.tanh],
  exp: [[7], tf.exp],
  'a square of one tensor': [[7], (x) => tf.mul(x, x)],
  softmax: [[2, 5], tf.softmax],
  logSoftmax: [[2, 5], tf.logSoftmax],
  logSigmoid: [[5], tf.logSigmoid],
  'the labels of a cross-entropy': [[2, 5], (x) => tf.losses.softmaxCrossEntropy(x, x.mul(fixed(2, 5)))],
  'the weights of a loss': [[5], (x) => tf.losses.computeWeightedLoss(fixed(5), x.add(2))],
  'a broadcast matMul': [[3, 2], (x) => tf.matMul(fixed(4, 2, 3), x)],
  'a fused, broadcast matMul': [[3, 2], (x) => tf.fused.matMul({ a: fixed(4, 2, 3), b: x, bias: x.sum(0) })],
  'a broadcast maximum': [[3], (x) => tf.maximum(x, tf.tensor([[-2], [2]]))],
  'a broadcast squared difference': [[3], (x) => tf.squaredDifference(x, fixed(4, 3))],
  einsum: [[3, 2], (x) => tf.einsum('ij,kj->ki', x, x.add(fixed(3, 2)))],
  'a dilated convolution': [IMAGE, (x) => tf.conv2d(x, fixed(2, 2, 2, 3), 1, 'same', 'NHWC', 2)],
  'a fused, dilated convolution': [
    [2, 2, 2, 3],
    (filter) => tf.fused.conv2d({ x: fixed(...IMAGE), filter, strides: 1, pad: 'valid', dilations: 2 }),
  ],
  'a dilated depthwise convolution': [IMAGE, (x) => tf.depthwiseConv2d(x, fixed(2, 2, 2, 2), 1, 'same', 'NHWC', 2)],
  'a transposed 3D convolution': [
    [1, 2, 2, 2, 1],
    (x) => tf.conv3dTranspose(x, fixed(2, 2, 2, 1, 1), [1, 4, 4, 4, 1], 2, 'same'),
  ],
  'a padded average pool': [
    IMAGE,
    (x) =>
      tf.avgPool(x, 3, 1, [
        [0, 0],
        [1, 2],
        [0, 1],
        [0, 0],
      ]),
  ],
  'batch normalization without scale or offset': [[4, 3], (x) => tf.batchNorm(x, x.mean(0), x.square().mean(0))],
  'batch normalization with only an offset': [[3], (x) => tf.batchNorm(fixed(4, 3), fixed(3), tf.ones([3]), x)],
  gatherND: [[3, 2], (x) => tf.gatherND(x, ints([[2], [0], [2]]))],
  'a gather in batches': [
    [2, 4],
    (x) =>
      tf.gather(
        x,
        ints([
          [3, 3],
          [0, 1],
        ]),
        1,
        1,
      ),
  ],
  scatterND: [[3], (x) => tf.scatterND(ints([[1], [4], [1]]), x, [5])],
  tensorScatterUpdate: [[4], (x) => tf.tensorScatterUpdate(x, ints([[1]]), x.slice(3))],
  topk: [[4], (x) => tf.topk(x.add([0, 9, 3, 6]), 2).values],
  cumprod: [[2, 4], (x) => tf.cumprod(x, 1)],
  'a sum along the first of three axes': [[2, 3, 4], (x) => tf.cumsum(x, 0)],
  stridedSlice: [[5, 4], (x) => tf.stridedSlice(x, [4, 0], [0, 4], [-2, 3])],
  mirrorPad: [[4], (x) => tf.mirrorPad(x, [[2, 3]], 'reflect')],
  'a tile of five axes': [[1, 2, 1, 2, 1], (x) => tf.tile(x, [2, 1, 2, 2, 1])],
  'parts of a split': [[6], (x) => tf.concat(tf.split(x, [1, 2, 3]).slice(1).reverse())],
  depthToSpace: [[1, 2, 2, 4], (x) => tf.depthToSpace(x, 2)],
  'nearest neighbours in a batch': [IMAGE, (x) => tf.image.resizeNearestNeighbor(x, [7, 8])],
  cropAndResize: [IMAGE, (x) => tf.image.cropAndResize(x, [[0.1, 0.2, 0.8, 0.9]], [1], [3, 3])],
  'a choice by several comparisons': [[6], (x) => tf.where(x.greater(-2).logicalAnd(x.less(2)), x.sin(), x)],
  'a spectrum': [[2, 8], (x) => tf.abs(tf.spectral.rfft(x.add(tf.oneHot(1, 8).mul(9))))],
  'a complex value that is used twice': [
    [4],
    (x) => {
      const z = tf.fft(tf.complex(x, x.square())).clone();
      return tf.real(z).mul(tf.imag(z.reshape([2, 2])).flatten());
    },
  ],
  'an LSTM': [[2, 4, 2], (x) => lstm.apply(x) as tf.Tensor],
  'a custom gradient that saves its result': [
    [5],
    tf.customGrad((x, save) => {
      const value = tf.exp(x as tf.Tensor);
      (save as tf.GradSaveFunc)([value]);
      return { value, gradFunc: (dy, [saved]) => dy.mul(saved) };
    }),
  ],
};

const STEP = 0.02;

for (const [name, [shape, op]] of Object.entries(CASES)) {
  test(`${name} has three right derivatives`, () => {
    const [x, direction] = [random(shape, 1), random(shape, 2)];
    let f = (at: tf.Tensor) => tf.mean(tf.sin(op(at).mul(0.5)));
    for (let order = 1; order <= 3; order++) {
      const below = f;
      f = (at) => tf.grad(below)(at).mul(direction).sum();
      const at = (steps: number) => valuesOf(below(x.add(direction.mul(steps * STEP))))[0];
      const slope = (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * STEP);
      const before = tf.memory().numTensors;
      assertClose(
        tf.tidy(() => valuesOf(f(x))),
        [slope],
        1e-4,
      );
      assert.equal(tf.memory().numTensors, before);
    }
  });
}

test('two weights of a cell that share their value each get their own gradient', async () => {
  const gradients = () => {
    const layer = tf.layers.simpleRNN({ units: 2, useBias: false });
    layer.apply(tf.input({ shape: [3, 2] }));
    layer.setWeights(Array(2).fill(random([2, 2])));
    const loss = () => (layer.apply(random([4, 3, 2])) as tf.Tensor).sum<tf.Scalar>();
    return Object.values(tf.variableGrads(loss, layer.getWeights() as tf.Variable[]).grads).flatMap((each) => [
      ...valuesOf(each),
    ]);
  };
  assertClose(gradients(), await onTfjs(gradients));
});

test('rounding to an integer passes no gradient', () => {
  assertClose(valuesOf(tf.grad((x) => x.toInt().toFloat().mul(x))(tf.tensor([2.5]))), [2]);
});

test('a gradient that the program registers replaces the engine’s', (t) => {
  const own = tf.getGradient('Relu');
  t.after(() => tf.registerGradient(own));
  tf.registerGradient({ kernelName: 'Relu', gradFunc: (dy) => ({ x: () => (dy as tf.Tensor).mul(7) }) });
  assertClose(valuesOf(tf.grad((x) => x.relu())(tf.tensor([-1]))), [7]);
});

test('another back end keeps TF.js’s gradients', async () => {
  await onTfjs(() => assert.throws(() => tf.grad((x) => tf.cumprod(x))(tf.ones([2])), /not found for Cumprod/));
});

test('a gradient that fails leaves no tensor behind', () => {
  const x = tf.ones([3]);
  const before = tf.memory().numTensors;
  assert.throws(() => tf.grad((each) => each.exp().matMul(each))(x), /matMul|rank/);
  assert.equal(tf.memory().numTensors, before);
});

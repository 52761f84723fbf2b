// Every kind of WebGPU and WebGL kernel, on shapes that take each of its paths. Inputs are too large to be computed at once.
import * as tf from '@tensorflow/tfjs';

type Compute = (...inputs: never[]) => tf.Tensor | tf.Tensor[];
export type Case = [name: string, shapes: number[][], compute: Compute];
type T = tf.Tensor;
type T4 = tf.Tensor4D;

const ints = (x: T, scale: number) => tf.cast(tf.mul(x, scale), 'int32');
const SPECIAL = [0, -0, 1, -1, 2, -3, 0.5, 1e-5, -1e-5, 20, -20, Infinity, -Infinity, NaN];
const withSpecial = (x: T) => tf.concat([tf.mul(x, 3), SPECIAL]);

/** The result, and the gradient of its squares for each input. */
function withGradients(compute: Compute): Compute {
  const forward = compute as (...inputs: T[]) => T;
  return (...inputs: T[]) => [forward(...inputs), ...tf.grads((...xs) => tf.square(forward(...xs)))(inputs)];
}

const UNARY =
  `abs neg sign square relu relu6 step ceil floor round reciprocal sqrt exp expm1 log log1p sin cos asin acos
  atan sinh cosh tanh asinh acosh atanh erf sigmoid softplus elu selu leakyRelu isNaN isInf`.split(/\s+/);
const BINARY = 'add sub mul div floorDiv mod pow maximum minimum squaredDifference'.split(' ');
const COMPARE = 'equal notEqual less lessEqual greater greaterEqual'.split(' ');
const applyAll = (names: string[], ...inputs: T[]): T[] => names.map((name) => Reflect.get(tf, name)(...inputs));

const conv = (stride: number, pad: 'same' | 'valid') => withGradients((x: T4, w: T4) => tf.conv2d(x, w, stride, pad));
const depthwise = (stride: number) => withGradients((x: T4, w: T4) => tf.depthwiseConv2d(x, w, stride, 'same'));
const product = withGradients((a: T, b: T) => tf.matMul(a, b));
const reductions = (axis: number | number[]) => (x: T) => [tf.sum(x, axis), tf.max(x, axis), tf.mean(x, axis)];
const complexParts = (z: T) => [tf.real(z), tf.imag(z)];

/** `mask` changes the scores. */
const attention =
  (mask = (scores: T) => scores) =>
  (query: T, key: T, value: T) =>
    tf.matMul(tf.softmax(mask(tf.matMul(query, key, false, true).mul(0.7))), value);
const heads = (x: T) => tf.transpose(x.reshape([2, -1, 3, 8]), [0, 2, 1, 3]);
const isPast = ({ shape }: { shape: number[] }) =>
  tf.greaterEqual(tf.range(0, shape[1]).reshape([-1, 1]).mul(20), tf.range(1, shape[2] + 1));

/** A product or a convolution of random sizes, after a pointwise one, whose result a GPU may keep in a form of its own. */
export function randomCase(seed: number): Case {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const pick = <Choice>(...choices: Choice[]) =>
    choices[((state = Math.imul(state, 1664525) + 1013904223) >>> 16) % choices.length];
  const [channels, filters] = [pick(1, 3, 4, 8, 20), pick(1, 4, 6, 16)];
  const image = [pick(1, 1, 2, 5), pick(5, 7, 8, 13, 16), pick(5, 6, 11), 4];
  const window = [pick(1, 2, 3, 3, 5), pick(1, 3, 4)];
  const [strides, pad] = [[pick(1, 1, 2, 3), pick(1, 2)] as [number, number], pick('same' as const, 'valid' as const)];
  const groups = channels % 8 === 0 && filters % 2 === 0 ? 2 : 1;
  const dilations = pad === 'same' && strides[0] * strides[1] === 1 ? pick(1, 2) : 1;
  const attributes = { strides, pad, dilations, dataFormat: 'NHWC' };
  const [kind, weights, apply] = pick<[string, number[], (x: T4, w: T4) => T]>(
    // `conv2d` itself refuses groups.
    [
      'convolution',
      [...window, channels / groups, filters],
      (x, filter) => tf.engine().runKernel(tf.Conv2D, { x, filter }, attributes) as T,
    ],
    ['depthwise', [...window, channels, 1], (x, w) => tf.depthwiseConv2d(x, w, strides, pad)],
    ['product', [image[0], image[1], filters, channels], (x, w) => tf.matMul(x, w, false, true)],
  );
  const compute = (x: T4, first: T4, w: T4) => apply(tf.conv2d(x, first, 1, 'same'), w).div(4);
  const shapes = [image, [1, 1, 4, channels], weights];
  return [`${kind} ${JSON.stringify({ shapes, ...attributes })}`, shapes, withGradients(compute)];
}

export const TOLERANCE = 5e-5;
export const random = (shape: number[], seed: number) => tf.randomUniform(shape, -1, 1, 'float32', seed + 1);

export async function valuesOn(backend: string, compute: () => tf.Tensor | tf.Tensor[]) {
  if (!(await tf.setBackend(backend))) throw new Error(`${backend} did not start`);
  const results = [tf.tidy(compute)].flat();
  return Promise.all(results.map((result) => result.data())).finally(() => tf.dispose(results));
}

export function assertSame(actual: ArrayLike<number>[], expected: ArrayLike<number>[]): void {
  expected.forEach((values, output) => {
    if (actual[output].length !== values.length) throw new Error(`output ${output} has another length`);
    const tolerance = values instanceof Float32Array ? TOLERANCE : 0;
    for (let i = 0; i < values.length; i++) {
      const [got, wanted] = [actual[output][i], values[i]];
      const close = Object.is(got, wanted) || Math.abs(got - wanted) / (1 + Math.abs(wanted)) <= tolerance;
      if (!close) throw new Error(`element ${i} of output ${output} is ${got}, not ${wanted}`);
    }
  });
}

/** Compares a case with the CPU: node by node, and then fused. */
export async function checkCase(backend: string, [, shapes, compute]: Case): Promise<void> {
  const run = () => compute(...(shapes.map(random) as never[]));
  const expected = await valuesOn('weft', run);
  assertSame(await valuesOn(backend, run), expected);
  const before = tf.backend().counts.dispatches;
  assertSame(await valuesOn(backend, run), expected);
  if (tf.backend().counts.dispatches === before) throw new Error('the GPU did nothing');
}

export async function checkExactDivision(backend: string): Promise<void> {
  const sizes = [1e9, 7, 0.1, 3, 16777215, 49, 1e-20, 3e38, 0.7, 6.3, 1];
  const values = [0, ...sizes.flatMap((size) => [size, -size]), Infinity, NaN];
  // These quotients lie within a rounding of a whole number.
  const divisors = Float32Array.from({ length: 4000 }, (_, i) => 0.01 + Math.abs(Math.sin(i)));
  const operands: tf.TensorLike[][] = [
    [values.map((value) => [value]), values.slice(1)],
    [divisors.map((size, i) => size * (i - 2000) * 37), divisors],
  ];
  const divide = () => operands.flatMap(([a, b]) => [tf.mod(a, b), tf.floorDiv(a, b)]);
  const expected = await valuesOn('weft', divide);
  if (expected[0][values.length - 1 + 2] !== 6) throw new Error('1e9 mod 7 is not 6');
  // Lists are compared exactly.
  assertSame(
    await valuesOn(backend, divide),
    expected.map((each) => Array.from(each)),
  );
}

// prettier-ignore
export const CASES: Case[] = [
  ['unary ops', [[37]], (x: T) => applyAll(UNARY, withSpecial(x))],
  ['binary ops', [[37], [37]], (a: T, b: T) => applyAll([...BINARY, ...COMPARE, 'atan2'], tf.mul(a, 4), tf.add(b, 1.5))],
  ['powers, bounds and comparisons of special values', [[40]], (x: T) =>
    applyAll(['pow', 'maximum', 'minimum', ...COMPARE], withSpecial(x).slice(37).reshape([-1, 1]), tf.tensor([0, 2, -3, 0.5, NaN]))],
  ['integer ops', [[150], [150]], (a: T, b: T) => applyAll([...BINARY, 'bitwiseAnd', 'less'], ints(a, 9), tf.abs(ints(b, 4)))],
  ['whole quotients', [], () => tf.cast(tf.div(tf.range(0, 700, 7), 7), 'int32')],
  ['bools', [[5, 9], [9]], (a: T, b: T) => {
    const either = tf.logicalXor(tf.greater(a, 0), tf.logicalNot(tf.less(b, 0)));
    return [either, tf.where(either, a, b), tf.any(either, 0), tf.all(either, 1), tf.cast(either, 'float32')];
  }],
  ['views', [[4, 6, 8]], (x: T) => [tf.transpose(x, [2, 0, 1]).add(1), tf.reverse(x, [0, 2]), tf.tile(x.slice([1, 1, 4]), [2, 1, 3])]],
  ['more operands than bindings', Array(20).fill([40]), (...xs: T[]) => [tf.addN(xs), tf.concat(xs)]],
  ['more workgroups than one axis has', [[2900, 1], [2901]], (a: T, b: T) => tf.pad(tf.add(a, b), [[0, 1], [0, 0]]).slice([2899, 2800])],
  ['pad and concat', [[3, 5, 4], [3, 5, 3]], (a: T, b: T) =>
    [tf.pad(a, [[1, 0], [0, 2], [4, 4]], 7), tf.pad(b, [[0, 0], [1, 1], [2, 1]]), tf.concat([a, tf.zeros([3, 5, 0]), b], 2)]],
  ['gather, with few updates', [[9, 8]], withGradients((x: T) => tf.gather(x, [3, 0, 3, 8, 1, 3]))],
  ['scatter, with many updates', [[300, 3], [300]], (x: T, at: T) => tf.scatterND(tf.abs(ints(at, 20)).reshape([-1, 1]), x, [23, 3])],
  ['scatter, with more updates of one place than a loop takes', [[9000, 4]], (x: T) =>
    tf.scatterND(tf.range(0, 9000, 1, 'int32').floorDiv(tf.scalar(8500, 'int32')).reshape([-1, 1]), ints(x, 99), [3, 4])],
  ['joining many parts', [[70, 6]], (x: T) => [tf.stack(tf.unstack(x).reverse(), 1), tf.concat(tf.split(x.reshape([5, -1]), 21, 1).reverse(), 1)]],
  ['top k', [[3, 333]], (x: T) => [tf.topk(tf.round(tf.mul(x, 30)), 200).indices, tf.topk(ints(x, 50).slice([0, 0], [3, 50]), 5).indices]],
  ['search', [[200]], (x: T) => [tf.lowerBound(tf.range(-9, 9), tf.round(tf.mul(x, 12))), tf.upperBound(tf.range(-9, 9), tf.round(tf.mul(x, 12)))]],
  ['reductions of rows', [[7, 301]], reductions(1)],
  ['reductions of scattered axes', [[9, 5, 33, 3]], reductions([0, 2])],
  ['long reductions', [[40001, 2]], (x: T) => [tf.mean(x), tf.mean(x, 0), tf.min(ints(x, 1e6))]],
  ['positions of extremes', [[70, 130]], (x: T) => [tf.argMax(tf.round(tf.mul(x, 9)), 1), tf.argMin(ints(x, 9), 0)]],
  ['scans', [[3, 211]], (x: T) => [tf.cumsum(x, 1), tf.cumsum(ints(x, 9), 1, true, true), tf.cumprod(x, 0, true)]],
  ['a long scan of vectors', [[300, 8]], (x: T) => [tf.cumsum(x, 0, true), tf.cumsum(x, 0, false, true)]],
  ['softmax and normalization', [[5, 203]], (x: T) => {
    const { mean, variance } = tf.moments(x, -1, true);
    return [tf.softmax(x), tf.logSoftmax(x), tf.mul(tf.sub(x, mean), tf.rsqrt(tf.add(variance, 1e-3)))];
  }],
  ['an odd product', [[7, 33], [33, 17]], product],
  ['an aligned product of batches', [[3, 1, 12, 8], [2, 8, 20]], (a: T, b: T) => tf.matMul(a, b).add(1).relu()],
  ['a deep product', [[2, 9000], [9000, 4]], withGradients((a: T, b: T) => tf.matMul(a, b).div(30))],
  ['a chain of products, with a residual', [[50, 12], [12, 12]], (x: T, w: T) => {
    const hidden = tf.matMul(x, w).tanh();
    return [tf.matMul(hidden, w).add(hidden).sum(0), tf.matMul(hidden.reshape([-1, 8]), w.reshape([8, -1])), hidden.transpose().slice([1, 3])];
  }],
  ['products of transposes', [[2, 6, 9], [2, 7, 6]], (a: T, b: T) => [tf.matMul(a, b, true, true), tf.matMul(a, a, true), tf.matMul(b, b, false, true)]],
  ['a product of integers', [[9, 30], [30, 7]], (a: T, b: T) => [tf.matMul(ints(a, 1e6), ints(b, 1e5)), tf.matMul(ints(b, 9), ints(a, 9), true, true)]],
  ['a wide product', [[1030, 4], [4, 1028]], (a: T, b: T) => tf.matMul(a, b).slice([1020, 1000])],
  ['a product of nothing', [[7, 0], [0, 9]], (a: T, b: T) => tf.matMul(a, b).add(2)],
  ['attention on odd sizes', [[2, 7, 5], [2, 301, 5], [2, 301, 3]], attention()],
  ['attention of one query, with wide values', [[3, 1, 12], [3, 130, 12], [3, 130, 136]], attention()],
  ['attention whose largest scores come late', [[2, 5, 4], [2, 260, 4], [2, 260, 4]], attention((s) => s.add(tf.range(0, 260)))],
  ['attention with hidden keys, and a query that sees none', [[2, 9, 4], [2, 150, 4], [2, 150, 8]],
    attention((scores) => tf.where(isPast(scores), scores, -Infinity))],
  ['attention between heads that lie side by side', [[2, 6, 72]], (x: T) => {
    const [query, key, value] = tf.split(x, 3, 2).map(heads);
    return tf.transpose(attention()(query, key, value), [0, 2, 1, 3]).tanh();
  }],
  ['attention with its gradient', [[2, 7, 4], [2, 9, 4], [2, 9, 4]], withGradients(attention())],
  ['an odd convolution', [[2, 9, 7, 3], [3, 2, 3, 5]], conv(2, 'same')],
  ['an aligned convolution', [[1, 8, 9, 8], [3, 3, 8, 12]], conv(1, 'same')],
  ['a deep strided convolution of a batch', [[5, 7, 6, 64], [3, 3, 64, 8]], withGradients((x: T4, w: T4) => tf.conv2d(x, w, 2, 'same').div(9))],
  ['transposed convolutions', [[1, 5, 4, 8], [4, 4, 12, 8]], (x: T4, w: T4) =>
    [tf.conv2dTranspose(x, w, [1, 10, 8, 12], 2, 'same').relu(), tf.conv2dTranspose(x, w, [1, 16, 13, 12], 3, 'valid')]],
  ...[[2, 16, 5, 8], [1, 13, 9, 8]].map((shape): Case => [`convolutions in a chain, on [${shape}]`, [shape, [1, 1, 8, 12], [3, 3, 12, 1], [3, 3, 12, 8]],
    withGradients((x: T4, expand: T4, each: T4, project: T4) =>
      tf.conv2d(tf.depthwiseConv2d(tf.conv2d(x, expand, 1, 'same').tanh() as T4, each, 2, 'same'), project, 1, 'same').div(4))]),
  ['a strided convolution of a picture', [[1, 15, 6, 3], [3, 3, 3, 8]], conv(2, 'same')],
  ['a convolution of one channel', [[3, 12, 11, 1], [3, 5, 1, 16]], conv(1, 'same')],
  ['a NaN stays in the windows that read it', [[1, 6, 6, 4], [3, 3, 4, 4]], (x: T4, w: T4) => {
    const spoilt = x.add(tf.pad([NaN], [[0, 143]]).reshape(x.shape)) as T4;
    return [tf.conv2d(spoilt, w, 1, 'same'), tf.depthwiseConv2d(spoilt, w.slice([0, 0, 0, 0], [3, 3, 4, 1]), 1, 'same')];
  }],
  ['a pointwise convolution', [[2, 5, 5, 8], [1, 1, 8, 4]], conv(1, 'valid')],
  ['a dilated convolution', [[1, 9, 9, 2], [3, 3, 2, 2]], (x: T4, w: T4) => tf.conv2d(x, w, 1, 'same', 'NHWC', 2)],
  ['a convolution of volumes', [[1, 5, 4, 6, 2], [2, 3, 2, 2, 3]], withGradients((x: tf.Tensor5D, w: tf.Tensor5D) => tf.conv3d(x, w, 2, 'same'))],
  ['a depthwise convolution', [[2, 7, 8, 8], [3, 3, 8, 1]], depthwise(2)],
  ['a depthwise convolution of odd channels', [[1, 9, 8, 7], [5, 5, 7, 1]], depthwise(1)],
  ['a depthwise convolution with a multiplier', [[1, 6, 5, 3], [2, 3, 3, 2]], depthwise(1)],
  ...Array.from({ length: 12 }, (_, seed) => randomCase(seed)),
  ['max pooling', [[2, 7, 8, 4]], withGradients((x: T4) => tf.maxPool(x, 3, 2, 'same'))],
  ['average pooling', [[2, 7, 8, 3]], withGradients((x: T4) => tf.avgPool(x, [2, 3], 1, 'same'))],
  ['positions in pooling', [[2, 16, 16, 3]], (x: T4) => tf.maxPoolWithArgmax(x, 2, 2, 'same').indexes],
  ['bilinear resizing', [[2, 5, 9, 4]], withGradients((x: T4) => tf.image.resizeBilinear(x, [12, 4], false, true))],
  ['nearest resizing', [[2, 5, 9, 3]], withGradients((x: T4) => tf.image.resizeNearestNeighbor(x, [11, 5], true))],
  ['Fourier transforms', [[2, 68], [2, 68]], (re: T, im: T) => complexParts(tf.ifft(tf.fft(tf.complex(re, im)).slice([0, 4])))],
  ['moving complex numbers', [[5, 9], [5, 9]], (re: T, im: T) => complexParts(tf.concat([tf.complex(re, im), tf.complex(im, re)], 1).slice([1, 3]))],
  ['work on the host between dispatches', [[60, 4], [60]], (boxes: tf.Tensor2D, scores: tf.Tensor1D) =>
    tf.gather(boxes, tf.image.nonMaxSuppression(tf.abs(boxes), tf.exp(scores), 12, 0.3))],
];

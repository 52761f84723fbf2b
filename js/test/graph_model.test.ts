import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadGraphModel } from '@tensorflow/tfjs';
import * as tf from '../src';
import { backend } from '../src/node/native_backend';
import { assertClose, countKernels, onTfjs, random, valuesOf } from './support';

const float = { type: 'DT_FLOAT' };

/** `y = last(x w)`, loaded as a library would: through its own import of TF.js. */
async function load(last = 'Relu'): Promise<tf.GraphModel> {
  const w = random([40, 30]);
  const { data, specs } = await tf.io.encodeWeights({ w });
  w.dispose();
  const node = [
    { name: 'x', op: 'Placeholder', attr: { dtype: float, shape: { shape: { dim: [{ size: -1 }, { size: 40 }] } } } },
    { name: 'w', op: 'Const', attr: { dtype: float } },
    { name: 'product', op: 'MatMul', input: ['x', 'w'], attr: { T: float } },
    { name: 'y', op: last, input: ['product'], attr: { T: float } },
  ];
  return loadGraphModel(
    tf.io.fromMemory({ modelTopology: { node, versions: {} }, weightSpecs: specs, weightData: data }),
  );
}

const x = random([3, 40], 2);

test('predict, execute and executeAsync run no kernel from JavaScript', async (t) => {
  const model = await load();
  const expected = await onTfjs(() => (model.execute(x, ['y', 'product']) as tf.Tensor[]).map(valuesOf));
  const kernels = await countKernels(t, async () => {
    assertClose(await (model.predict(x) as tf.Tensor).data(), expected[0]);
    assertClose(valuesOf(model.execute({ x }, 'product')), expected[1]);
    assertClose(valuesOf(await model.executeAsync([x])), expected[0]);
  });
  assert.equal(kernels, 0);
});

test('an output whose shape depends on the data runs natively', async (t) => {
  const model = await load('Where');
  const kernels = await countKernels(t, async () => {
    assert.deepEqual(((await model.executeAsync(x)) as tf.Tensor).shape, [90, 2]);
  });
  assert.equal(kernels, 0);
});

test('a wrong input gets the message of TF.js', async () => {
  const model = await load();
  assert.throws(() => model.predict(random([3, 7])), /shape of dict\['x'\] .* must be \[-1,40\], but was \[3,7\]/);
  await assert.rejects(model.executeAsync({ z: x }), /keys: \[z\] that are not part of graph/);
});

test('a registered op replaces the built-in one', async (t) => {
  tf.registerOp('Relu', ({ inputs }) => inputs[0].neg());
  t.after(() => tf.deregisterOp('Relu'));
  const model = await load();
  assertClose(valuesOf(model.predict(x)), valuesOf(x.matMul(model.weights.w[0]).neg()));
  assert.match(tf.explain(model).predict?.reason ?? '', /registered the op Relu/);
});

test('what the engine refuses is an error, and not a reason to take another path', async () => {
  const model = await load('NoSuchOp');
  assert.throws(() => model.predict(x), /NoSuchOp/);
  assert.deepEqual(tf.explain(model), { predict: { path: 'plan' } });
});

test('a gradient flows through the model', async () => {
  const model = await load();
  const gradient = () => valuesOf(tf.grad((input) => (model.predict(input) as tf.Tensor).sum())(x));
  assertClose(gradient(), await onTfjs(gradient));
});

test('a replaced weight counts', async () => {
  const model = await load();
  model.predict(x);
  model.weights.w = [tf.zeros([40, 30])];
  assertClose(valuesOf(model.predict(x)), new Float32Array(90));
});

test('dispose frees what the engine holds', async () => {
  backend.scheduler.settle();
  const before = backend.engineInfo().storedBytes;
  const model = await load();
  tf.tidy(() => valuesOf(model.predict(x)));
  model.dispose();
  assert.equal(backend.engineInfo().storedBytes, before);
});

test('graph and layers models read 4-bit blocks from any handler', async () => {
  // Two blocks of two rows: a scale for each block and column, and then the codes, low half first.
  const weightData = new Uint8Array([...new Uint8Array(Float32Array.of(1, 2, 3, 4).buffer), 0x79, 0x8a, 0x0f, 0x98]);
  const quantization = { dtype: 'int4', block_size: 2 };
  const spec = (name: string) =>
    ({ name, shape: [4, 2], dtype: 'float32', quantization }) as tf.io.WeightsManifestEntry;
  const handler = (modelTopology: object, name: string) =>
    tf.io.fromMemory({ modelTopology, weightSpecs: [spec(name)], weightData: weightData.buffer });
  const expected = [1, -2, 2, 0, 21, -32, 0, 4];

  const node = [{ name: 'w', op: 'Const', attr: { dtype: float } }];
  const graph = await loadGraphModel(handler({ node, versions: {} }, 'w'));
  assert.deepEqual([...valuesOf(graph.weights.w[0])], expected);

  const dense = tf.sequential({ layers: [tf.layers.dense({ name: 'd', inputShape: [4], units: 2, useBias: false })] });
  const layers = await tf.loadLayersModel(handler(dense.toJSON(null, false) as object, 'd/kernel'));
  assert.deepEqual([...valuesOf(layers.predict(tf.eye(4)))], expected);
});

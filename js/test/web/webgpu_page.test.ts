// What only a page has of WebGPU: canvases, the program's own buffers, and other adapters. The functions that
// `evaluate` gets run in the page.
import assert from 'node:assert/strict';
import { dirname } from 'node:path';
import { after, before, test, type TestContext } from 'node:test';
import type * as Tfjs from '@tensorflow/tfjs';
import type { Browser, Page } from 'playwright-core';
import { launchChromium, SOFTWARE_CANVAS_FLAGS } from '../../../web/tools/browsers';
import { serve } from '../../../web/tools/server';
import type * as Ort from '../../src/onnx_browser_entry';
import { input, model, node, output } from '../onnx_models';
import { dist } from './support';

declare const tf: typeof Tfjs;
declare const ort: typeof Ort;
declare const seen: { canvasReads: number; compiles: number };

const PAGE = ['tfjs/tf', 'weft/weft', 'weft/weft-onnx']
  .map((name) => `<script src="/${name}.min.js"></script>`)
  .join('');

const op = (name: string, kind: string, input: string[] = [], attr = {}) => ({ name, op: kind, input, attr });
const FLOAT = { dtype: { type: 'DT_FLOAT' } };
const graph = (...nodes: object[]) =>
  JSON.stringify({
    format: 'graph-model',
    modelTopology: { node: nodes, versions: { producer: 1 } },
    weightsManifest: [],
  });
const zero = op('zero', 'Const', [], {
  dtype: { type: 'DT_INT32' },
  value: { tensor: { dtype: 'DT_INT32', tensorShape: {}, intVal: [0] } },
});

/** Subtracts `step` from `x` while their products have a positive sum, and gives the positions that end below zero. */
const LOOP = graph(
  zero,
  ...['x', 'step'].map((name) => op(name, 'Placeholder', [], FLOAT)),
  ...['x', 'step', 'zero'].map((name) =>
    op(`${name}_in`, 'Enter', [name], { frame_name: { s: btoa('loop') }, is_constant: { b: name !== 'x' } }),
  ),
  op('now', 'Merge', ['x_in', 'again']),
  op('products', 'Mul', ['now', 'step_in']),
  op('total', 'Sum', ['products', 'zero_in']),
  op('negated', 'Neg', ['total']),
  op('positive', 'Greater', ['total', 'negated']),
  op('goes_on', 'LoopCond', ['positive']),
  op('fork', 'Switch', ['now', 'goes_on']),
  op('next', 'Sub', ['fork:1', 'step_in']),
  op('again', 'NextIteration', ['next']),
  op('last', 'Exit', ['fork']),
  op('zeros', 'ZerosLike', ['last']),
  op('below', 'Less', ['last', 'zeros']),
  op('positions', 'Where', ['below']),
);
const LOOKUP = graph(
  zero,
  op('table', 'Placeholder', [], FLOAT),
  op('ids', 'Placeholder', [], { dtype: { type: 'DT_INT32' } }),
  op('rows', 'GatherV2', ['table', 'ids', 'zero']),
);
/** Adds `x` to a variable that is set to it first if `reset` is run, and gives the positions where that passes `limit`. */
const COUNTER = graph(
  ...['x', 'limit'].map((name) => op(name, 'Placeholder', [], FLOAT)),
  op('variable', 'VarHandleOp', [], FLOAT),
  op('set', 'AssignVariableOp', ['variable', 'x']),
  op('reset', 'Identity', ['limit', '^set']),
  op('add', 'AssignAddVariableOp', ['variable', 'x']),
  op('total', 'ReadVariableOp', ['variable', '^add'], FLOAT),
  op('passes', 'Greater', ['total', 'limit']),
  op('positions', 'Where', ['passes']),
);
const NON_ZERO = model(
  input('x', 'float32', ['count']),
  node('Relu', ['x'], ['positive']),
  node('NonZero', ['positive'], ['at']),
  node('Gather', ['positive', 'at'], ['y']),
  output('y', 'float32', [1, 'found']),
);

/** `noise` is a statement, which alters `data[i]`. */
const withCanvasNoise = (noise: string) => `{
  const { getImageData } = OffscreenCanvasRenderingContext2D.prototype;
  OffscreenCanvasRenderingContext2D.prototype.getImageData = function (...area) {
    const image = getImageData.apply(this, area), { data } = image;
    seen.canvasReads++;
    for (let i = 0; i < data.length; i++) { ${noise} }
    return image;
  };
}`;
const BLANK_CANVAS = withCanvasNoise('data[i] = 255');

let browser: Browser;
let server: Awaited<ReturnType<typeof serve>>;

before(async () => {
  const folders = { weft: dist, tfjs: dirname(require.resolve('@tensorflow/tfjs')) };
  const files = {
    '/index.html': PAGE,
    '/loop.json': LOOP,
    '/lookup.json': LOOKUP,
    '/counter.json': COUNTER,
    '/non_zero.onnx': NON_ZERO,
  };
  server = await serve({ folders, files, isolated: false });
  browser = await launchChromium(...SOFTWARE_CANVAS_FLAGS);
});

after(async () => {
  await browser.close();
  server.close();
});

async function open(t: TestContext, prepare = ''): Promise<Page> {
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.addInitScript(
    `globalThis.__name = (named) => named; globalThis.seen = { canvasReads: 0, compiles: 0 }; ${prepare}`,
  );
  await page.goto(`${server.url}/index.html`);
  assert.ok(await page.evaluate(() => tf.setBackend('weft-webgpu')));
  return page;
}

function readsExactly(): boolean {
  const words = Int32Array.from({ length: 4096 }, (_, i) => Math.imul(i, 0x9e3779b1));
  return tf
    .neg(tf.tensor(words))
    .dataSync()
    .every((word, i) => word === (-words[i] | 0));
}

test('a synchronous read outlasts noise in the low bits of a canvas', async (t) => {
  const page = await open(t, withCanvasNoise('if (i % 97 === 5) data[i] ^= 1 + (i % 3)'));
  assert.equal(await page.evaluate(readsExactly), true);
});

test('with other noise it throws, and the device is still good', async (t) => {
  for (const noise of [withCanvasNoise('if (i === 9001) data[i] ^= 64'), BLANK_CANVAS]) {
    const page = await open(t, noise);
    await assert.rejects(page.evaluate(readsExactly), /the browser alters canvases.*await tensor\.data\(\)/);
    assert.equal(await page.evaluate(() => tf.range(0, 100).square().sum().array()), 328350);
  }
});

test('an asynchronous caller needs no canvas', async (t) => {
  const page = await open(t, BLANK_CANVAS);
  const gather = async (shift: number) => {
    const ids = () => tf.range(0, 200, 1, 'int32').reverse().add(tf.scalar(shift, 'int32'));
    const table = tf.range(0, 200).square();
    const lookup = await tf.loadGraphModel('/lookup.json');
    const results = [tf.gather(table, tf.gather(ids(), ids())), lookup.execute({ table, ids: ids() }) as Tfjs.Tensor];
    return Promise.all(
      results.map((rows) =>
        rows.data().then(
          (values) => values[3],
          ({ message }) => message,
        ),
      ),
    );
  };
  assert.deepEqual(await page.evaluate(gather, 0), [9, 196 ** 2]);
  for (const message of await page.evaluate(gather, 1)) assert.match(message, /200 is not in \[0, 199\]/);

  const loop = async (size: number) => {
    const { counts } = tf.backend();
    const inputs = { x: tf.range(0, size), step: tf.fill([size], 10) };
    const [last, positions] = (await (
      await tf.loadGraphModel('/loop.json')
    ).executeAsync(inputs, ['last', 'positions'])) as Tfjs.Tensor[];
    const submissions = tf.backend().counts.submissions - counts.submissions;
    return { first: (await last.data())[0], found: positions.shape[0], submissions };
  };
  const { submissions, ...result } = await page.evaluate(loop, 200);
  assert.deepEqual(result, { first: -100, found: 100 });
  assert.ok(submissions < 30, `ten iterations took ${submissions} submissions`);

  const nonZero = async () => {
    const session = await ort.InferenceSession.create('/non_zero.onnx', { executionProviders: ['webgpu'] });
    const x = new ort.Tensor(
      'float32',
      Float32Array.from({ length: 500 }, (_, i) => i - 496),
    );
    return Array.from((await session.run({ x })).y.data as Float32Array);
  };
  assert.deepEqual(await page.evaluate(nonZero), [1, 2, 3]);
  assert.equal(await page.evaluate(() => seen.canvasReads), 0);

  // So long a loop tries the canvas, which would be quicker, and goes on without it.
  assert.equal((await page.evaluate(loop, 1000)).first, -500);
});

test('nor does a model that changes a variable first, and it does so once', async (t) => {
  const page = await open(t, BLANK_CANVAS);
  const count = async () => {
    const model = await tf.loadGraphModel('/counter.json');
    const inputs = { x: tf.range(0, 200), limit: tf.scalar(300) };
    await model.executeAsync(inputs, 'reset');
    const found = [];
    for (let i = 0; i < 3; i++) found.push(((await model.executeAsync(inputs, 'positions')) as Tfjs.Tensor).shape[0]);
    return found;
  };
  assert.deepEqual(await page.evaluate(count), [49, 99, 124]);
  assert.equal(await page.evaluate(() => seen.canvasReads), 0);
});

test('nor does training, although an embedding checks its ids', async (t) => {
  const page = await open(t, withCanvasNoise(''));
  const train = async (highest: number) => {
    const embedding = tf.layers.embedding({ inputDim: 50, outputDim: 4, inputLength: 20 });
    const model = tf.sequential({ layers: [embedding, tf.layers.flatten(), tf.layers.dense({ units: 1 })] });
    model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
    const [x, y] = [
      tf
        .range(0, 1280)
        .mod(highest + 1)
        .reshape([64, 20]),
      tf.ones([64, 1]),
    ];
    const { history } = await model.fit(x, y, { epochs: 3, batchSize: 16, validationSplit: 0.25, verbose: 0 });
    return [...(history.loss as number[]), (await model.trainOnBatch(x, y)) as number];
  };
  const losses = await page.evaluate(train, 49);
  assert.ok(losses[3] < losses[0], `the losses are ${losses}`);
  assert.equal(await page.evaluate(() => seen.canvasReads), 0);
  await assert.rejects(page.evaluate(train, 50), /50 is not in \[0, 49\]/);
});

test('tensors go to and from a GPUBuffer', async (t) => {
  const page = await open(t, BLANK_CANVAS);
  const results = await page.evaluate(async () => {
    const device = tf.backend().device as GPUDevice;
    const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const own = device.createBuffer({ size: 400, usage: STORAGE | COPY_SRC | COPY_DST });
    device.queue.writeBuffer(
      own,
      0,
      Float32Array.from({ length: 100 }, (_, i) => i),
    );
    const before = tf.memory().numTensors;
    const x = tf.tensor({ buffer: own }, [10, 10], 'float32');
    const refusal = await (async () => tf.tensor({ buffer: own }, [101], 'float32'))().catch(({ message }) => message);
    own.destroy();
    const tensors = [tf.tidy(() => x.transpose().mul(2)), tf.tensor([5, 6, 7])];
    const values = [];
    for (const tensor of tensors) {
      const { buffer, tensorRef } = tensor.dataToGPU() as Required<Tfjs.GPUData>;
      tensor.dispose();
      const staging = device.createBuffer({ size: buffer.size, usage: MAP_READ | COPY_DST });
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
      device.queue.submit([encoder.finish()]);
      await staging.mapAsync(GPUMapMode.READ);
      values.push([buffer.size, new Float32Array(staging.getMappedRange())[1], (await tensorRef.data())[2]]);
      tensorRef.dispose();
    }
    x.dispose();
    return { values, refusal, leaked: tf.memory().numTensors - before };
  });
  assert.deepEqual(results, {
    values: [
      [400, 20, 40],
      [12, 6, 7],
    ],
    refusal: 'GPUBuffer size(400) is smaller than tensor size(404)!',
    leaked: 0,
  });
});

test('an adapter that has only compatibility mode serves', async (t) => {
  const page = await open(
    t,
    `const { requestAdapter } = GPU.prototype;
    GPU.prototype.requestAdapter = async function (options) {
      return options?.featureLevel === 'compatibility' ? requestAdapter.call(this, options) : null;
    };`,
  );
  const isCore = () => tf.backend().device?.features.has('core-features-and-limits');
  assert.equal(await page.evaluate(isCore), false);
  assert.equal(await page.evaluate(readsExactly), true);
  assert.equal(
    await page.evaluate(() =>
      tf
        .matMul(tf.ones([90, 300]), tf.ones([300, 90]))
        .mean()
        .array(),
    ),
    300,
  );
});

test('new sizes share a shader, and those that recur get their own', async (t) => {
  const page = await open(
    t,
    `const { createShaderModule } = GPUDevice.prototype;
    GPUDevice.prototype.createShaderModule = function (given) { seen.compiles++; return createShaderModule.call(this, given); };`,
  );
  const multiply = async (depths: number[]) => {
    const before = seen.compiles;
    for (const depth of depths) {
      const values = await tf.tidy(() => tf.matMul(tf.ones([8, depth]), tf.ones([depth, 8]))).data();
      if (values.some((value) => value !== depth)) throw new Error(`the sums of ${depth} ones are ${values}`);
    }
    return seen.compiles - before;
  };
  await page.evaluate(multiply, [132, 136]);
  assert.equal(await page.evaluate(multiply, [140, 144, 148, 152, 156]), 0);
  assert.equal(await page.evaluate(multiply, Array(40).fill(160)), 1);
});

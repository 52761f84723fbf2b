import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { Worker } from 'node:worker_threads';
import { Services } from '../src/onnx/services';
import { env, InferenceSession, listSupportedBackends, Tensor } from '../src/onnx_entry';
import { dataType, externalWeight, input, model, node, output } from './onnx_models';
import { requireText } from './programs';
import { TFLITE_FILE } from './tflite_file';

const floats = (values: number[], dims?: number[]) => new Tensor('float32', values, dims);

const SUM_AND_PRODUCT = model(
  input('a', 'float32', ['rows', 2]),
  input('b', 'float32', [2]),
  node('Add', ['a', 'b'], ['sum']),
  node('Mul', ['a', 'b'], ['product']),
  output('sum', 'float32', ['rows', 2]),
  output('product', 'float32', ['rows', 2]),
);
const FEEDS = { a: floats([1, 2, 3, 4], [2, 2]), b: floats([10, 20]) };

const ROW = 4096;
const CACHE = model(
  input('past', 'float32', [2, 'past', ROW]),
  input('step', 'float32', [2, 1, ROW]),
  node('Concat', ['past', 'step'], ['present'], { axis: 1 }),
  output('present', 'float32', [2, 'present', ROW]),
);
const step = (value: number) => new Tensor(new Float32Array(2 * ROW).fill(value), [2, 1, ROW]);
const rowsOf = ({ data, dims }: Tensor) => Array.from({ length: 2 * dims[1] }, (_, row) => data[row * ROW]);

function inFolder(t: TestContext, files: Record<string, Uint8Array>): string {
  const folder = mkdtempSync(join(tmpdir(), 'weft-'));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
  return folder;
}

test('the entry loads nothing of TF.js, and says what it is', () => {
  assert.deepEqual(
    Object.keys(require.cache).filter((path) => path.includes('@tensorflow')),
    [],
  );
  assert.deepEqual(listSupportedBackends(), [
    { name: 'cpu', bundled: true },
    { name: 'webgpu', bundled: true },
  ]);
  assert.ok('weft' in env.versions);
});

test('a session opens from a path, bytes, or a part of a buffer', async (t) => {
  const padded = new Uint8Array([0, 0, 0, ...SUM_AND_PRODUCT]).buffer;
  for (const session of await Promise.all([
    InferenceSession.create(join(inFolder(t, { plain: SUM_AND_PRODUCT }), 'plain')),
    InferenceSession.create(SUM_AND_PRODUCT),
    InferenceSession.create(padded, 3),
    InferenceSession.create(padded, 3, SUM_AND_PRODUCT.length, { executionProviders: ['cpu'] }),
  ])) {
    const { sum, product } = await session.run(FEEDS);
    assert.deepEqual(sum, floats([11, 22, 13, 24], [2, 2]));
    assert.deepEqual(product, floats([10, 40, 30, 80], [2, 2]));
  }
});

test('metadata has the names of sizes, or what overrides them', async () => {
  const session = await InferenceSession.create(SUM_AND_PRODUCT);
  assert.deepEqual(session.inputNames, ['a', 'b']);
  assert.deepEqual(session.outputMetadata[1], { name: 'product', isTensor: true, type: 'float32', shape: ['rows', 2] });
  const fixed = await InferenceSession.create(SUM_AND_PRODUCT, { freeDimensionOverrides: { rows: 5 } });
  assert.deepEqual(fixed.inputMetadata[0], { name: 'a', isTensor: true, type: 'float32', shape: [5, 2] });
});

test('fetches choose outputs, and may bring their tensors', async () => {
  const session = await InferenceSession.create(SUM_AND_PRODUCT);
  assert.deepEqual(Object.keys(await session.run(FEEDS, ['product'])), ['product']);
  const sum = floats([0, 0, 0, 0], [2, 2]);
  assert.equal((await session.run(FEEDS, { sum })).sum, sum);
  assert.deepEqual(sum.data, Float32Array.of(11, 22, 13, 24));
  await assert.rejects(session.run(FEEDS, { sum: floats([0]) }), /'sum' is float32 \[2,2\], but .* float32 \[1\]/);
});

test('every type keeps its bits', async () => {
  for (const x of [
    new Tensor('int64', [2n ** 62n + 1n, -1n]),
    new Tensor('uint64', [2n ** 64n - 1n, 0n]),
    new Tensor('float64', [1 + 2 ** -50, -0]),
    new Tensor('float16', Uint16Array.of(0x3c01, 0xfbff)),
    new Tensor('string', ['', '\ufeffπ\0']),
    new Tensor('bool', [true, false]),
    new Tensor('int8', [-128, 127]),
    new Tensor('uint8', Uint8Array.of(9, 255, 1).subarray(1)),
    new Tensor('int16', [-32768, 1]),
    new Tensor('uint16', [65535, 1]),
    new Tensor('uint32', [2 ** 32 - 1, 1]),
  ]) {
    const bytes = model(input('x', x.type, [2]), node('Identity', ['x'], ['y']), output('y', x.type, [2]));
    assert.deepEqual((await (await InferenceSession.create(bytes)).run({ x })).y, x);
  }
});

test('external data comes from beside the model, or from the options', async (t) => {
  const bytes = model(
    input('x', 'float32', [2]),
    externalWeight('w', [2], 'weights.bin'),
    node('Add', ['x', 'w'], ['y']),
    output('y', 'float32', [2]),
  );
  const data = new Uint8Array(Float32Array.of(1, 2).buffer);
  const folder = inFolder(t, { 'model.onnx': bytes, 'weights.bin': data });
  const sessions = [await InferenceSession.create(join(folder, 'model.onnx'))];
  for (const source of [data, data.buffer, new Blob([data]), join(folder, 'weights.bin')]) {
    sessions.push(await InferenceSession.create(bytes, { externalData: [{ path: 'weights.bin', data: source }] }));
  }
  for (const session of sessions) assert.deepEqual((await session.run({ x: floats([10, 20]) })).y, floats([11, 22]));
  await assert.rejects(InferenceSession.create(bytes), /weights\.bin/);
});

test('a result that is fed back is neither read nor written, and older ones keep their values', async (t) => {
  const session = await InferenceSession.create(CACHE);
  const [read, write] = [t.mock.method(Services.prototype, 'read'), t.mock.method(Services.prototype, 'write')];
  const history: Tensor[] = [new Tensor('float32', [], [2, 0, ROW])];
  for (let i = 0; i < 12; i++) history.push((await session.run({ past: history[i], step: step(i) })).present);
  assert.ok(read.mock.calls.every(({ result }) => (result as ArrayBuffer).byteLength < ROW));
  assert.ok(write.mock.calls.every((call) => call.arguments[2].byteLength <= 2 * ROW * 4));
  const { present: branch } = await session.run({ past: history[7], step: step(-1) });
  const counting = (length: number) => Array.from({ length }, (_, i) => i);
  assert.deepEqual(rowsOf(branch), [...counting(7), -1, ...counting(7), -1]);
  history.forEach((cache, length) => assert.deepEqual(rowsOf(cache), [...counting(length), ...counting(length)]));
});

test('a result in the engine behaves as any tensor', async () => {
  const session = await InferenceSession.create(CACHE);
  const make = async (past = step(1)) => (await session.run({ past, step: step(2) })).present as typeof past;
  const changed = await make();
  changed.data[0] = 7;
  assert.deepEqual(rowsOf(await make(changed)), [7, 2, 2, 1, 2, 2]);
  assert.equal((await make()).size, 4 * ROW);
  assert.deepEqual(rowsOf((await make()).reshape([2, 2, ROW])), [1, 2, 1, 2]);
  assert.equal((await (await make()).getData())[ROW], 2);
  assert.equal((structuredClone(await make()) as unknown as { cpuData: Float32Array }).cpuData[ROW], 2);
  const disposed = await make();
  disposed.dispose();
  await assert.rejects(make(disposed), /disposed/);
  const orphan = await make();
  await session.release();
  assert.deepEqual(rowsOf(orphan), [1, 2, 1, 2]);
});

test('results that nothing reads do not pile up', async () => {
  const session = await InferenceSession.create(CACHE);
  const past = new Tensor(new Float32Array(2 * 255 * ROW).fill(1), [2, 255, ROW]);
  const before = process.memoryUsage.rss();
  for (let i = 0; i < 100; i++) await session.run({ past, step: step(i) });
  assert.ok(process.memoryUsage.rss() - before < 400e6);
});

test('a run takes its inputs at once, and leaves the event loop free', async () => {
  const size = 1024;
  const session = await InferenceSession.create(
    model(input('x', 'float32', [size, size]), node('MatMul', ['x', 'x'], ['y']), output('y', 'float32', [size, size])),
  );
  const x = new Tensor(new Float32Array(size * size).fill(1), [size, size]);
  const runs = Promise.all([session.run({ x }), session.run({ x })]);
  x.data.fill(0);
  const released = session.release();
  const first = await Promise.race([runs, new Promise((resolve) => setImmediate(resolve, 'loop'))]);
  assert.equal(first, 'loop');
  for (const { y } of await runs) assert.equal(y.data[5], size);
  await released;
  await assert.rejects(session.run({ x }), /released/);
});

test('workers run at the same time, and one may be stopped in a run', async () => {
  const source = `
    const { parentPort, workerData } = require('node:worker_threads');
    const { InferenceSession, Tensor } = ${requireText('../src/onnx_entry')};
    InferenceSession.create(workerData).then(async (session) => {
      const feeds = { a: new Tensor('float32', [1, 2], [1, 2]), b: new Tensor('float32', [3, 4]) };
      parentPort.postMessage((await session.run(feeds)).sum.data);
      for (;;) await session.run(feeds);
    });`;
  const work = async () => {
    const worker = new Worker(source, { eval: true, workerData: SUM_AND_PRODUCT, execArgv: [] });
    const [sum] = await once(worker, 'message');
    await worker.terminate();
    assert.deepEqual(sum, Float32Array.of(4, 6));
  };
  await Promise.all([work(), work()]);
});

test('options that weft cannot honour are refused by name', async () => {
  const create = (options: object) => InferenceSession.create(SUM_AND_PRODUCT, options);
  const session = await create({
    executionProviders: ['coreml', { name: 'cpu' }],
    intraOpNumThreads: 1,
    enableProfiling: false,
    extra: { session: { intra_op: { allow_spinning: '0' } } },
  });
  await assert.rejects(create({ executionProviders: ['dml'] }), /no execution provider dml/);
  await assert.rejects(create({ enableProfiling: true, madeUp: 1 }), /enableProfiling: true, madeUp: 1/);
  await assert.rejects(create({ preferredOutputLocation: { sum: 'texture' } }), /preferredOutputLocation/);
  await assert.rejects(create({ extra: { session: { set_denormal_as_zero: '1' } } }), /set_denormal_as_zero/);
  await assert.rejects(session.run(FEEDS, { terminate: true }), /terminate/);
});

test('bad models and feeds are errors that name their cause, and the session goes on', async () => {
  await assert.rejects(InferenceSession.create(join(tmpdir(), 'no such model.onnx')), /no such model\.onnx/);
  await assert.rejects(InferenceSession.create(SUM_AND_PRODUCT.subarray(0, 40)), /truncated|cut short/);
  const unknown = model(input('x', 'float32', [1]), node('Frobnicate', ['x'], ['y']), output('y', 'float32', [1]));
  await assert.rejects(InferenceSession.create(unknown), /Frobnicate/);
  const to = dataType('bfloat16');
  const brain = model(input('b', 'float32', [2]), node('Cast', ['b'], ['y'], { to }), output('y', 'bfloat16', [2]));
  await assert.rejects((await InferenceSession.create(brain)).run(FEEDS), /'y' is of the type bfloat16/);

  const session = await InferenceSession.create(SUM_AND_PRODUCT);
  await assert.rejects(session.run({ ...FEEDS, b: floats([1, 2, 3]) }), /'b'.*\[3\]/);
  await assert.rejects(session.run({ ...FEEDS, b: new Tensor('int32', [1, 2]) }), /'b'.*int32/);
  await assert.rejects(session.run({ ...FEEDS, b: [1, 2] as never }), /'b' must be a Tensor/);
  assert.equal((await session.run(FEEDS)).sum.data[0], 11);
});

test('a TFLite file opens too, by its path or from its bytes', async (t) => {
  const path = join(inFolder(t, { 'colour.tflite': TFLITE_FILE }), 'colour.tflite');
  const pixels = floats(Array(16 * 16 * 3).fill(2), [1, 16, 16, 3]);
  for (const session of [await InferenceSession.create(path), await InferenceSession.create(TFLITE_FILE)]) {
    assert.deepEqual((await session.run({ pixels })).Identity.data, Float32Array.of(2, 4, 6));
  }
  await assert.rejects(InferenceSession.create(TFLITE_FILE.subarray(0, 500)), /TFLite model: truncated/);
});

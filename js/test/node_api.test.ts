import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import manifest from '../../package.json';
import * as tf from '../src';
import { nodeFileSystemRouter } from '../src/tfjs_node/io/file_system';
import { requireText } from './programs';
import { assertClose, random, scratchFolder, smallConvnet, valuesOf } from './support';

async function trainBriefly(options: tf.ModelFitArgs): Promise<void> {
  const model = tf.sequential({ layers: [tf.layers.dense({ inputShape: [2], units: 1 })] });
  model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
  await model.fit(random([8, 2]), random([8, 1]), { epochs: 2, validationSplit: 0.25, ...options });
}

test('the version is the package’s', () => {
  assert.equal(tf.version.weft, manifest.version);
});

test('a model survives file://', async (t) => {
  const folder = join(scratchFolder(t), 'new', 'folder');
  const model = smallConvnet();
  await model.save(`file://${folder}`);
  assert.deepEqual(readdirSync(folder), ['model.json', 'weights.bin']);
  const path = join(folder, 'model.json');
  writeFileSync(path, '\ufeff' + readFileSync(path, 'utf8'));
  const x = random([2, 9, 9, 2]);
  for (const source of [`file://${path}`, tf.io.fileSystem(folder)]) {
    assertClose(valuesOf((await tf.loadLayersModel(source)).predict(x)), valuesOf(model.predict(x)));
  }
});

const modelOfWidth = (units: number) => tf.sequential({ layers: [tf.layers.dense({ inputShape: [2], units })] });

test('saves that overlap leave one whole model, and no other file', async (t) => {
  const folder = scratchFolder(t);
  await Promise.all([5, 1, 3].map((units) => modelOfWidth(units).save(`file://${folder}`)));
  assert.deepEqual(readdirSync(folder), ['model.json', 'weights.bin']);
  assert.equal(
    readFileSync(join(folder, 'weights.bin')).length / 12,
    (await tf.loadLayersModel(`file://${folder}`)).outputShape[1],
  );
});

const takesFlocks = existsSync('/usr/bin/flock') && process.platform === 'linux' && process.env.WEFT_ENGINE !== 'wasm';

test('a save and a load wait for another process that holds the folder', { skip: !takesFlocks }, async (t) => {
  const folder = scratchFolder(t);
  await modelOfWidth(1).save(`file://${folder}`);
  for (const work of [() => modelOfWidth(2).save(`file://${folder}`), () => tf.loadLayersModel(`file://${folder}`)]) {
    const holder = spawn('flock', [folder, 'sh', '-c', 'echo held; read line']);
    await once(holder.stdout, 'data');
    const waiting = work();
    assert.equal(await Promise.race([waiting, setTimeout(100, 'waits')]), 'waits');
    holder.stdin.end();
    await waiting;
  }
});

test('a frozen graph loads, and tfjs-node’s modules resolve', async (t) => {
  const field = (number: number, bytes: string) => String.fromCharCode(number * 8 + 2, bytes.length) + bytes;
  const floats = field(5, field(1, 'dtype') + field(2, '0\x01'));
  const graph =
    field(1, field(1, 'x') + field(2, 'Placeholder') + floats) +
    field(1, field(1, 'y') + field(2, 'Neg') + field(3, 'x'));
  const path = join(scratchFolder(t), 'frozen.pb');
  writeFileSync(path, graph, 'latin1');
  const model = await tf.loadGraphModel(nodeFileSystemRouter(`file://${path}`));
  assert.deepEqual([...valuesOf(model.predict(tf.tensor([5, -7])))], [-5, 7]);
});

test(
  'a link may lead out of the folder only to where the model file lies',
  { skip: process.platform === 'win32' && 'links need a privilege' },
  async (t) => {
    const [folder, cache] = [scratchFolder(t), scratchFolder(t)];
    await modelOfWidth(1).save(`file://${folder}`);
    const moveBehindLink = (name: string) => {
      renameSync(join(folder, name), join(cache, name));
      symlinkSync(join(cache, name), join(folder, name));
    };
    moveBehindLink('weights.bin');
    await assert.rejects(tf.loadLayersModel(`file://${folder}`), /outside the model's folder/);
    moveBehindLink('model.json');
    assert.equal((await tf.loadLayersModel(`file://${folder}`)).countParams(), 3);
  },
);

test('a bad model file is named', async (t) => {
  const path = join(scratchFolder(t), 'model.json');
  const load = () => tf.loadLayersModel(`file://${path}`);
  const withShard = (name: string) =>
    JSON.stringify({
      modelTopology: {},
      weightsManifest: [{ paths: [name], weights: [{ name: 'w', shape: [3], dtype: 'float32' }] }],
    });
  await assert.rejects(load, /Path .*model.json does not exist/);
  writeFileSync(path, '<html>');
  await assert.rejects(load, /model.json: this is a web page/);
  writeFileSync(path, JSON.stringify({ modelTopology: { node: [] } }));
  await assert.rejects(load, /is a graph model.*loadGraphModel/);
  writeFileSync(path, JSON.stringify({ class_name: 'Sequential', config: { layers: [] } }));
  await assert.rejects(load, /model.json: this is an architecture without weights/);
  writeFileSync(path, withShard('gone.bin'));
  await assert.rejects(load, /gone.bin/);
  writeFileSync(path, withShard('model.json.bin'));
  writeFileSync(`${path}.bin`, 'short');
  await assert.rejects(load, /model.json.bin.* 5 .* 12|12 .*model.json.bin.* 5/);
  writeFileSync(`${path}.bin`, 'version https://git-lfs.github.com/spec/v1');
  await assert.rejects(load, /model.json.bin.*Git LFS pointer/);
  writeFileSync(path, withShard('../other.bin'));
  await assert.rejects(load, /outside the model's folder/);
  await assert.rejects(smallConvnet().save(`file://${path}`), /exists as a file/);
});

test('pictures survive their codecs', async () => {
  const ramp = tf.range(0, 16, 1, 'int32').reshape([16, 1, 1]).mul(tf.scalar(8, 'int32'));
  const picture = ramp.tile([1, 24, 3]) as tf.Tensor3D;
  const png = await tf.node.encodePng(picture);
  assert.deepEqual(tf.node.decodeImage(png).arraySync(), picture.arraySync());
  assert.deepEqual(tf.node.decodePng(await tf.node.encodePng(tf.tensor3d([[[0.6, 254.9, 300]]]))).arraySync(), [
    [[0, 254, 255]],
  ]);
  assert.deepEqual(tf.node.decodePng(png, 4).shape, [16, 24, 4]);
  const jpeg = await tf.node.encodeJpeg(picture, 'rgb', 100);
  const exact = tf.node.decodeJpeg(jpeg, 3, 1, true, false, 1, 'INTEGER_ACCURATE');
  assertClose(valuesOf(exact.sub(picture).abs().max()), [0], 2);
  assert.deepEqual(tf.node.decodeJpeg(jpeg, 1, 2).shape, [8, 12, 1]);
  const cut = jpeg.subarray(0, jpeg.length - 8);
  assert.throws(() => tf.node.decodeJpeg(cut), /damaged JPEG/);
  assert.deepEqual(tf.node.decodeJpeg(cut, 3, 1, true, true).shape, exact.shape);
  assert.throws(() => tf.node.decodeImage(Buffer.from('plain text')), /Expected image \(BMP, JPEG, PNG, or GIF\)/);
  assert.throws(() => tf.node.decodeGif(png), /not a GIF/);
  await assert.rejects(tf.node.encodeJpeg(picture, 'grayscale'), /does not fit/);
});

test('a GIF has three channels, whatever is asked', () => {
  const screen = [1, 0, 1, 0, 0x80, 0, 0, 10, 20, 30, 0, 0, 0];
  const frame = [0x2c, 0, 0, 0, 0, 1, 0, 1, 0, 0, 2, 2, 0x44, 1, 0];
  const gif = Uint8Array.of(...Buffer.from('GIF87a'), ...screen, ...frame, 0x3b);
  assert.deepEqual(tf.node.decodeImage(gif, 1).arraySync(), [[[[10, 20, 30]]]]);
});

test("non-max suppression follows TensorFlow's rules", () => {
  // They overlap by a half.
  const [boxes, scores] = [tf.tensor2d([0, 0, 2, 2, 0, 0, 2, 1], [2, 4]), tf.tensor1d([0.9, 0.8])];
  assert.deepEqual(tf.image.nonMaxSuppression(boxes, scores, 5, 0.5).arraySync(), [0, 1]);
  assert.deepEqual(tf.image.nonMaxSuppression(boxes, scores, 5, 0.49).arraySync(), [0]);
  const padded = tf.image.nonMaxSuppressionPadded(boxes, scores, 2, 0.4, 0, true);
  assert.deepEqual([padded.selectedIndices.arraySync(), padded.validOutputs.arraySync()], [[0, 0], 1]);
  const soft = tf.image.nonMaxSuppressionWithScore(boxes, scores, 5, 0.3, 0.1, 0.5);
  assertClose(valuesOf(soft.selectedScores), [0.9, 0.8 * Math.exp(-0.25)]);
});

test('TensorBoard gets losses and histograms', async (t) => {
  // A log stays open until the process ends, so Windows could not remove it.
  const folder = process.platform === 'win32' ? mkdtempSync(join(tmpdir(), 'weft-')) : scratchFolder(t);
  await trainBriefly({ verbose: 0, callbacks: tf.node.tensorBoard(folder, { updateFreq: 'batch', histogramFreq: 1 }) });
  const events = (name: string) => readFileSync(join(folder, name, readdirSync(join(folder, name))[0]), 'latin1');
  for (const tag of ['batch_loss', 'epoch_loss', '/kernel']) assert.ok(events('train').includes(tag), tag);
  assert.equal(events('val').split('epoch_loss').length - 1, 2);
});

test('fit reports each epoch', async (t) => {
  const { mock } = t.mock.method(console, 'log', () => undefined);
  await trainBriefly({});
  const lines = mock.calls.map((call) => call.arguments[0]).join('\n');
  assert.match(lines, /^Epoch 1 \/ 2\n\d+ms \d+us\/step - loss=\S+ val_loss=\S+ \nEpoch 2 \/ 2\n/);
});

test('a missing SavedModel is named', async (t) => {
  await assert.rejects(tf.node.loadSavedModel(scratchFolder(t)), /saved_model.pb/);
  assert.equal(tf.node.getNumOfSavedModels(), 0);
});

test('workers compute at once, and may be stopped while they do', async () => {
  const program = `
    const tf = ${requireText('../src')};
    const { parentPort, workerData } = require('node:worker_threads');
    (async () => {
      for (;;) parentPort.postMessage((await tf.tidy(() => tf.fill([99, 99], workerData).matMul(tf.ones([99, 99]))).data())[0]);
    })();`;
  const results = [1, 2, 3].map(async (workerData) => {
    const worker = new Worker(program, { eval: true, workerData });
    const [value] = await once(worker, 'message');
    await worker.terminate();
    return value;
  });
  assert.deepEqual(await Promise.all(results), [99, 198, 297]);
});

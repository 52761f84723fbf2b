// What differs between systems, and between the native engine and WebAssembly.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { inflateRawSync } from 'node:zlib';
import * as tf from '../src';
import { checkFirstLoad } from '../src/node/first_load';
import { nativeFile } from '../src/node/native_files';
import { KERAS_FILE } from './keras_file';
import { requireText } from './programs';
import { scratchFolder } from './support';

function awkwardFolder(t: TestContext): string {
  const folder = join(scratchFolder(t), 'größe 模型 🙂');
  mkdirSync(folder);
  return folder;
}

const predictionOf = (model: tf.LayersModel) => (model.predict(tf.tensor(KERAS_FILE.input)) as tf.Tensor).arraySync();

test('a Keras file loads and saves where paths have spaces and other scripts', async (t) => {
  const folder = awkwardFolder(t);
  writeFileSync(join(folder, 'é.keras'), KERAS_FILE.bytes);
  const model = await tf.loadLayersModel(`file://${join(folder, 'é.keras')}`);
  assert.deepEqual(predictionOf(model), KERAS_FILE.output);

  // On Windows, a proper URL has a slash before the drive.
  const url = decodeURI(pathToFileURL(join(folder, 'ü')).href);
  for (let save = 0; save < 2; save++) await model.save(url);
  assert.deepEqual(readdirSync(join(folder, 'ü')), ['model.json', 'weights.bin']);
  assert.deepEqual(predictionOf(await tf.loadLayersModel(`${url}/model.json`)), KERAS_FILE.output);
});

test('the command takes such paths too', (t) => {
  const folder = awkwardFolder(t);
  writeFileSync(join(folder, 'é.keras'), KERAS_FILE.bytes);
  writeFileSync(join(folder, '入力.json'), JSON.stringify(KERAS_FILE.input));
  const weft = (...words: string[]) => execFileSync(nativeFile('weft'), words, { cwd: folder, encoding: 'utf8' });
  weft('convert', join(folder, 'é.keras'), 'ü');
  assert.match(weft('run', join(folder, 'ü'), '--input', '入力.json'), /7\.5/);
});

test('a damaged HDF5 file is an error, and the engine goes on', async (t) => {
  const name = 'model.weights.h5';
  const h5 = inflateRawSync(KERAS_FILE.bytes.subarray(KERAS_FILE.bytes.indexOf(name) + name.length));
  // A group's names are in a local heap, whose header ends in the address of its data.
  const address = h5.indexOf('HEAP', h5.indexOf('HEAP') + 1) + 24;
  const path = join(scratchFolder(t), 'damaged.h5');
  writeFileSync(path, h5.fill(0xff, address, address + 8));
  await assert.rejects(tf.loadLayersModel(`file://${path}`), /damaged\.h5: the HDF5 data is damaged/);
  assert.equal(tf.scalar(3).square().arraySync(), 9);
});

test('a Keras file loads by HTTP, through a redirect', async (t) => {
  const server = createServer(({ url }, response) => {
    if (url === '/moved.keras') response.writeHead(302, { location: '/model.keras' }).end();
    else response.writeHead(url === '/model.keras' ? 200 : 404).end(KERAS_FILE.bytes);
  }).listen(0, '127.0.0.1');
  t.after(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const host = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  assert.deepEqual(predictionOf(await tf.loadLayersModel(`${host}/moved.keras`)), KERAS_FILE.output);
  await assert.rejects(tf.loadLayersModel(`${host}/missing.keras`), /missing\.keras.*404/);
});

test('a SavedModel loads', async (t) => {
  const field = (number: number, bytes: string) => String.fromCharCode(number * 8 + 2, bytes.length) + bytes;
  const entry = (number: number, key: string, value: string) => field(number, field(1, key) + field(2, value));
  const graph =
    field(1, field(1, 'x') + field(2, 'Placeholder') + entry(5, 'dtype', '0\x01')) +
    field(1, field(1, 'y') + field(2, 'Neg') + field(3, 'x'));
  const floats = (name: string) => `${field(1, `${name}:0`)}\x10\x01${field(3, '\x18\x01')}`;
  const signature = entry(5, 'serving_default', entry(1, 'x', floats('x')) + entry(2, 'y', floats('y')));
  const folder = awkwardFolder(t);
  writeFileSync(
    join(folder, 'saved_model.pb'),
    field(2, field(1, field(4, 'serve')) + field(2, graph) + signature),
    'latin1',
  );
  const model = await tf.node.loadSavedModel(folder);
  t.after(() => model.dispose());
  assert.deepEqual((model.predict(tf.tensor([5, -7])) as tf.Tensor).arraySync(), [-5, 7]);
});

test('workers that save to one folder and load from it always find a whole model', async (t) => {
  const program = `
    const tf = ${requireText('../src')};
    const { url, units } = require('node:worker_threads').workerData;
    (async () => {
      const model = tf.sequential({ layers: [tf.layers.dense({ inputShape: [2], units })] });
      for (let round = 0; round < 20; round++) {
        await model.save(url);
        (await tf.loadLayersModel(url)).dispose();
      }
    })();`;
  const folder = scratchFolder(t);
  const ends = [1, 9].map((units) =>
    once(new Worker(program, { eval: true, workerData: { url: `file://${folder}`, units } }), 'exit'),
  );
  assert.deepEqual(await Promise.all(ends), [[0], [0]]);
  assert.deepEqual(readdirSync(folder), ['model.json', 'weights.bin']);
});

test('the event loop turns before an awaited result is there', async () => {
  const order: string[] = [];
  const result = tf.tidy(() =>
    tf
      .ones([700, 700])
      .matMul(tf.ones([700, 700]))
      .mean(),
  );
  setImmediate(() => order.push('loop'));
  order.push(String(await result.array()));
  assert.deepEqual(order, ['loop', '700']);
  assert.equal('Worker' in globalThis, false);
});

test('a first load in a child process passes the addon, and names what is wrong with another file', (t) => {
  checkFirstLoad(nativeFile('weft.node'));
  const other = join(scratchFolder(t), 'weft.node');
  writeFileSync(other, 'no library');
  assert.throws(() => checkFirstLoad(other), /weft\.node failed its trial in a child process: Error/);
});

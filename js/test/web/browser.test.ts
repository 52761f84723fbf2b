// The browser build in Chromium, loaded from a script tag. The functions that `evaluate` gets run in the page.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { after, before, describe, test } from 'node:test';
import type * as Tfjs from '@tensorflow/tfjs';
import type { Browser, Page } from 'playwright-core';
import { launchChromium, SOFTWARE_CANVAS_FLAGS } from '../../../web/tools/browsers';
import { serve } from '../../../web/tools/server';
import type * as Weft from '../../src/browser_entry';
import { KERAS_FILE } from '../keras_file';
import { dist, KERAS_3 } from './support';

declare const tf: typeof Tfjs;
declare const weft: typeof Weft;
declare const model: Tfjs.LayersModel;
declare const devices: GPUDevice[];

const PAGE = `<meta charset="utf-8"><input type="file" multiple>
<script src="/tfjs/tf.min.js"></script><script src="/weft/weft.min.js"></script>`;

let browser: Browser;
let plain: Awaited<ReturnType<typeof serve>>;
let isolated: typeof plain;

before(async () => {
  const folders = { weft: dist, tfjs: dirname(require.resolve('@tensorflow/tfjs')) };
  const files = {
    '/index.html': PAGE,
    '/upload': '',
    '/keras.json': KERAS_3.json,
    '/keras.bin': KERAS_3.weights,
    '/model.keras': KERAS_FILE.bytes,
    '/cut.keras': KERAS_FILE.bytes.subarray(0, 500),
  };
  [plain, isolated] = [
    await serve({ folders, files, isolated: false }),
    await serve({ folders, files, isolated: true }),
  ];
  browser = await launchChromium(...SOFTWARE_CANVAS_FLAGS);
});

after(async () => {
  await browser.close();
  for (const server of [plain, isolated]) server.close();
});

async function open(url: string, prepare = ''): Promise<Page> {
  const page = await browser.newPage();
  // tsx wraps named functions in a helper of this name.
  await page.addInitScript(`globalThis.__name = (named) => named; ${prepare}`);
  await page.goto(`${url}/index.html`);
  return page;
}

const choose = async (page: Page, backend: string) =>
  assert.ok(await page.evaluate((name) => tf.setBackend(name), backend));
const meanOfProduct = () =>
  tf
    .matMul(tf.ones([300, 300]), tf.ones([300, 300]))
    .mean()
    .array();

/** Loads the model from a URL or from the file input, and gives its answers for eight rows. */
const predictLoaded = async (source: string) => {
  const files = [...(document.querySelector('input')?.files ?? [])];
  const loaded =
    source === '' ? model : await tf.loadLayersModel(source === 'files' ? tf.io.browserFiles(files) : source);
  return (loaded.predict(tf.range(0, 512).sin().reshape([8, 8, 8, 1])) as Tfjs.Tensor).array();
};

for (const backend of ['weft', 'weft-webgpu']) {
  describe(backend, () => {
    let page: Page;
    before(async () => choose((page = await open(plain.url)), backend));
    after(() => page.close());

    test('reads are right, synchronous or not', async () => {
      const results = await page.evaluate(async () => {
        const words = Int32Array.from({ length: 2_000_000 }, (_, i) => Math.imul(i, 0x9e3779b1));
        const same = tf
          .neg(tf.neg(tf.tensor(words)))
          .dataSync()
          .every((word, i) => word === words[i]);
        const x = tf.range(0, 100);
        return [same, tf.greater(x, 97).dataSync().slice(97).join(), await tf.sum(tf.square(x)).array()];
      });
      assert.deepEqual(results, [true, '0,1,1', 328350]);
    });

    test('pixels go from a canvas to a tensor and back', async () => {
      const pixel = await page.evaluate(async () => {
        const canvas = Object.assign(document.createElement('canvas'), { width: 20, height: 10 });
        const context = canvas.getContext('2d') as CanvasRenderingContext2D;
        context.fillStyle = 'rgb(10, 20, 30)';
        context.fillRect(0, 0, 20, 10);
        const inverted = tf.sub(tf.scalar(255, 'int32'), tf.browser.fromPixels(await createImageBitmap(canvas)));
        await tf.browser.toPixels(inverted as Tfjs.Tensor3D, canvas);
        return [...context.getImageData(19, 9, 1, 1).data];
      });
      assert.deepEqual(pixel, [245, 235, 225, 255]);
    });

    test('a model trains', async () => {
      const losses = await page.evaluate(async () => {
        const kernelInitializer = tf.initializers.glorotUniform({ seed: 1 });
        const layers = [
          tf.layers.conv2d({ inputShape: [8, 8, 1], filters: 4, kernelSize: 3, activation: 'relu', kernelInitializer }),
          tf.layers.maxPooling2d({ poolSize: 2 }),
          tf.layers.flatten(),
          tf.layers.dense({ units: 2, activation: 'softmax', kernelInitializer }),
        ];
        Object.assign(globalThis, { model: tf.sequential({ layers }) });
        model.compile({ optimizer: tf.train.adam(0.03), loss: 'categoricalCrossentropy' });
        const x = tf.randomNormal([64, 8, 8, 1], 0, 1, 'float32', 2);
        const y = tf.oneHot(x.mean([1, 2, 3]).greater(0).toInt(), 2).toFloat();
        return (await model.fit(x, y, { epochs: 25, batchSize: 32, shuffle: false })).history.loss as number[];
      });
      assert.ok(losses[24] < losses[0] / 4, `the losses are ${losses}`);
    });

    test('it is saved to every store, and loads after a reload', async () => {
      const expected = (await page.evaluate(predictLoaded, '')) as number[][];
      const downloads: Promise<{ name: string; path: string }>[] = [];
      page.on('download', (file) =>
        downloads.push(file.path().then((path) => ({ name: file.suggestedFilename(), path }))),
      );
      const both = page.waitForEvent('download', () => downloads.length === 2);
      for (const url of ['indexeddb://m', 'localstorage://m', 'downloads://m', `${plain.url}/upload`]) {
        await page.evaluate((to) => model.save(to), url);
      }
      await both;
      assert.match(String(plain.posted.pop()), /model\.weights\.bin/);

      await page.reload();
      await choose(page, backend);
      const files = (await Promise.all(downloads)).map(({ name, path }) => ({
        name,
        mimeType: '',
        buffer: readFileSync(path),
      }));
      await page.setInputFiles('input', files);
      for (const source of ['indexeddb://m', 'localstorage://m', 'files']) {
        const loaded = (await page.evaluate(predictLoaded, source)) as number[][];
        assert.ok(
          expected.flat().every((value, i) => Math.abs(loaded.flat()[i] - value) < 1e-6),
          source,
        );
      }
    });

    test('a Keras 3 model loads over HTTP', async () => {
      const predict = async (x: number[][]) =>
        ((await tf.loadLayersModel('/keras.json')).predict(tf.tensor(x)) as Tfjs.Tensor).array();
      assert.deepEqual(await page.evaluate(predict, KERAS_3.input), KERAS_3.output);
    });
  });
}

test('only a cross-origin isolated page has threads', async () => {
  for (const [{ url }, threads] of [
    [plain, 1],
    [isolated, 3],
  ] as const) {
    const page = await open(url);
    await page.evaluate(() => (weft.setThreadsCount(3), tf.ready()));
    assert.equal(await page.evaluate(() => tf.backend().engineInfo().threads), threads);
    do assert.equal(await page.evaluate(meanOfProduct), 300);
    while (page.workers().length < threads - 1);
    assert.equal(await page.evaluate(meanOfProduct), 300);
    await page.close();
  }
});

test('an awaited read lets the workers start', async () => {
  const page = await open(isolated.url);
  const hasYielded = await page.evaluate(async () => {
    weft.setThreadsCount(2);
    await tf.ready();
    let fired = false;
    setTimeout(() => (fired = true));
    await tf.matMul(tf.ones([300, 300]), tf.ones([300, 300])).data();
    return fired;
  });
  assert.equal(hasYielded, true);
  await page.close();
});

test('a browser without WebGPU stays on WebAssembly', async () => {
  const page = await open(plain.url, 'delete Navigator.prototype.gpu');
  assert.equal(await page.evaluate(() => tf.setBackend('weft-webgpu')), false);
  await choose(page, 'weft');
  assert.equal(await page.evaluate(meanOfProduct), 300);
  await page.close();
});

test('a lost device gives a clear error, and WebAssembly takes over', async () => {
  const keepDevices = `globalThis.devices = []; const { requestDevice } = GPUAdapter.prototype;
    GPUAdapter.prototype.requestDevice = async function (options) { return devices[0] = await requestDevice.call(this, options); };`;
  const page = await open(plain.url, keepDevices);
  await choose(page, 'weft-webgpu');
  await assert.rejects(
    page.evaluate(() => (devices[0].destroy(), tf.range(0, 99).square().dataSync())),
    /The WebGPU device is lost/,
  );
  await assert.rejects(page.evaluate(meanOfProduct), /The WebGPU device is lost/);
  await choose(page, 'weft');
  assert.equal(await page.evaluate(meanOfProduct), 300);
  await page.close();
});

test('a .keras file loads from a URL or a file input, with a reader that comes only then', async () => {
  const page = await open(plain.url);
  const readers: string[] = [];
  page.on('request', (request) => void (request.url().endsWith('weft-keras.mjs') && readers.push(request.url())));
  await choose(page, 'weft');
  assert.deepEqual(readers, []);
  await page.setInputFiles('input', { name: 'mine.keras', mimeType: 'application/zip', buffer: KERAS_FILE.bytes });
  const predict = async ([url, input]: [string, number[][]]) => {
    const files = [...(document.querySelector('input')?.files ?? [])];
    const loaded = await tf.loadLayersModel(url || tf.io.browserFiles(files));
    return (loaded.predict(tf.tensor(input)) as Tfjs.Tensor).array();
  };
  const predictFrom = (url: string) => page.evaluate(predict, [url, KERAS_FILE.input] as [string, number[][]]);
  for (const url of ['/model.keras', '']) assert.deepEqual(await predictFrom(url), KERAS_FILE.output);
  await assert.rejects(predictFrom('/cut.keras'), /cut\.keras: the zip archive is truncated/);
  assert.equal(readers.length, 1);
});

test("Keras's layers come with the first model that needs them, even one in memory, and may fail to", async () => {
  const page = await open(plain.url);
  let requests = 0;
  await page.route('**/weft-layers.mjs', (route) => (requests++, route.continue()));
  await choose(page, 'weft');
  assert.equal(await page.evaluate(meanOfProduct), 300);
  assert.equal(requests, 0);
  const predict = async ({ json, weights, input }: typeof KERAS_3) => {
    const { modelTopology, weightsManifest } = JSON.parse(json);
    const artifacts = { modelTopology, weightSpecs: weightsManifest[0].weights, weightData: weights.buffer };
    const loaded = await tf.loadLayersModel(tf.io.fromMemory(artifacts));
    return (loaded.predict(tf.tensor(input)) as Tfjs.Tensor).array();
  };
  for (const backend of ['weft', 'weft-webgl']) {
    await choose(page, backend);
    assert.deepEqual(await page.evaluate(predict, KERAS_3), KERAS_3.output);
  }
  assert.equal(requests, 1);

  const offline = await open(plain.url);
  await offline.route('**/weft-layers.mjs', (route) => route.abort());
  await choose(offline, 'weft');
  await assert.rejects(offline.evaluate(predict, KERAS_3), /needs weft-layers\.mjs, which did not load/);
});

// WebGL in Chromium and in Firefox, against the same engine on the CPU. The functions that `evaluate` gets run in the
// page.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, describe, test, type TestContext } from 'node:test';
import type * as Tfjs from '@tensorflow/tfjs';
import { build } from 'esbuild';
import { launchChromium, launchFirefox, type Tab, type Tabs } from '../../../web/tools/browsers';
import { serve } from '../../../web/tools/server';
import type * as Weft from '../../src/browser_entry';
import * as Cases from './gpu_cases';
import { dist } from './support';

declare const tf: typeof Tfjs;
declare const weft: typeof Weft;
declare const cases: typeof Cases;
/** How often the page has called each of these. */
declare const calls: Record<'linkProgram' | 'readPixels' | 'fenceSync' | 'getImageData' | 'texStorage3D', number>;
/** What the context reports in place of the truth, by the name of its constant. */
declare const reported: Record<string, unknown>;

const PRELUDE = `globalThis.__name = (named) => named; globalThis.calls = {}; globalThis.reported = {};
for (const [{ prototype }, ...names] of [
  [WebGL2RenderingContext, 'linkProgram', 'readPixels', 'fenceSync', 'texStorage3D'],
  [CanvasRenderingContext2D, 'getImageData'], [OffscreenCanvasRenderingContext2D, 'getImageData'],
]) for (const name of names) {
  const method = prototype[name];
  calls[name] = 0;
  prototype[name] = function (...args) { calls[name]++; return method.apply(this, args); };
}
{
  const { getParameter } = WebGL2RenderingContext.prototype;
  WebGL2RenderingContext.prototype.getParameter = function (key) {
    return Object.entries(reported).find(([name]) => this[name] === key)?.[1] ?? getParameter.call(this, key);
  };
}`;

let server: Awaited<ReturnType<typeof serve>>;

before(async () => {
  const alias = { 'weft/browser': join(dist, 'browser.mjs') };
  const { outputFiles } = await build({
    entryPoints: [join(__dirname, 'webgl_page.ts')],
    alias,
    bundle: true,
    write: false,
  });
  const page = `<meta charset="utf-8"><script>${PRELUDE}</script><script src="page.js"></script>`;
  server = await serve({
    folders: {},
    files: { '/index.html': page, '/page.js': outputFiles[0].text },
    isolated: false,
  });
});

after(() => server.close());

/** The two browsers take the two ends of the range of devices. */
const BROWSERS = [
  ['Chromium', launchChromium, { MAX_TEXTURE_SIZE: 4096 }],
  ['Firefox', launchFirefox, { MAX_TEXTURE_SIZE: 4096, MAX_TEXTURE_IMAGE_UNITS: 8, MAX_DRAW_BUFFERS: 4 }],
] as const;

function start(limits: object): Promise<boolean> {
  Object.assign(reported, limits);
  return tf.setBackend('weft-webgl');
}

async function train(backend: string): Promise<number[]> {
  await tf.setBackend(backend);
  const kernelInitializer = tf.initializers.glorotUniform({ seed: 3 });
  const model = tf.sequential({
    layers: [
      tf.layers.conv2d({ inputShape: [8, 8, 1], filters: 6, kernelSize: 3, activation: 'relu', kernelInitializer }),
      tf.layers.maxPooling2d({ poolSize: 2 }),
      tf.layers.flatten(),
      tf.layers.dense({ units: 3, activation: 'softmax', kernelInitializer }),
    ],
  });
  model.compile({ optimizer: tf.train.adam(0.02), loss: 'sparseCategoricalCrossentropy' });
  const x = cases.random([48, 8, 8, 1], 1);
  const y = x.reshape([48, 64]).slice([0, 26], [48, 3]).argMax(1).toFloat();
  return (await model.fit(x, y, { epochs: 12, batchSize: 16, shuffle: false, verbose: 0 })).history.loss as number[];
}

async function convertPictures() {
  const [height, width] = [7, 5];
  const bytes = Uint8ClampedArray.from({ length: height * width * 4 }, (_, i) => (i % 4 === 3 ? 255 : (i * 37) % 256));
  const data = new ImageData(bytes, width, height);
  const canvas = Object.assign(document.createElement('canvas'), { width, height });
  canvas.getContext('2d')?.putImageData(data, 0, 0);
  const image = Object.assign(new Image(), { src: canvas.toDataURL() });
  await image.decode();
  const sources = [
    data,
    { data: new Uint8Array(bytes), width, height },
    canvas,
    image,
    await createImageBitmap(canvas),
  ];
  const before = { ...calls };
  const tensors = sources.map((source, i) => tf.browser.fromPixels(source, 1 + (i % 4)));
  const drawn = document.createElement('canvas');
  tf.browser.draw(tf.sub(1, tensors[2].div(255)) as Tfjs.Tensor3D, drawn);
  const readsBack = calls.readPixels + calls.getImageData - before.readPixels - before.getImageData;
  const isRight = (values: ArrayLike<number>, channels: number, expected = (byte: number, _channel: number) => byte) =>
    values.length === height * width * channels &&
    Array.from(values).every(
      (value, i) => value === expected(bytes[Math.floor(i / channels) * 4 + (i % channels)], i % channels),
    );
  const inverted = drawn.getContext('2d')?.getImageData(0, 0, drawn.width, drawn.height).data ?? [];
  image.width = 20;
  return {
    readsBack,
    imported: tensors.map((tensor) => isRight(tensor.dataSync(), tensor.shape[2])),
    drawn: isRight(inverted, 4, (byte, channel) => (channel === 3 ? 255 : 255 - byte)),
    scaled: tf.browser.fromPixels(image).shape,
  };
}

async function takeVideoFrame(): Promise<number[]> {
  const canvas = Object.assign(document.createElement('canvas'), { width: 32, height: 16 });
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  const video = Object.assign(document.createElement('video'), { srcObject: canvas.captureStream(), muted: true });
  context.fillStyle = 'rgb(200 100 0)';
  const painting = setInterval(() => context.fillRect(0, 0, 32, 16), 20);
  document.body.append(video);
  await video.play();
  await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
  const frame = tf.browser.fromPixels(video);
  clearInterval(painting);
  // A video's colours are rounded on their way through YUV.
  return [...frame.shape, ...(await frame.mean([0, 1]).div(100).round().data())];
}

async function exchangeTextures() {
  const { gl } = tf.backend();
  const before = tf.memory().numTensors;
  const own = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, own);
  const texels = Float32Array.from({ length: 24 }, (_, i) => i);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, 3, 2, 0, gl.RGBA, gl.FLOAT, texels);
  // The page's own state, which must not reach the engine's draws.
  gl.enable(gl.SCISSOR_TEST);
  gl.scissor(0, 0, 1, 1);
  gl.colorMask(true, false, true, true);
  gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true);
  const source = { texture: own, height: 2, width: 3 };
  const imported = [
    tf.tensor({ ...source, channels: 'RGBA' }, [24]),
    tf.tensor({ ...source, channels: 'BR' }, [7, 2], 'int32'),
  ];
  gl.deleteTexture(own);
  const refusal = await (async () => tf.tensor({ ...source, channels: 'R' }, [6]))().catch(({ message }) => message);
  const exported = [];
  for (const [tensor, customTexShape] of [
    [tf.tidy(() => imported[0].mul(2))],
    [imported[1].clone(), [1, 4]],
  ] as const) {
    const data = tensor.dataToGPU({ customTexShape } as Tfjs.DataToGPUOptions) as Required<Tfjs.GPUData>;
    const [rows, columns] = data.texShape;
    const values = new Float32Array(rows * columns * 4);
    gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, data.texture, 0);
    gl.readPixels(0, 0, columns, rows, gl.RGBA, gl.FLOAT, values);
    tf.dispose([tensor, data.tensorRef]);
    exported.push({ texShape: data.texShape, values: Array.from(values), isKept: gl.isTexture(data.texture) });
  }
  tf.dispose(imported);
  return { exported, refusal, leaked: tf.memory().numTensors - before };
}

async function loseContext(canReopen: boolean) {
  const model = tf.sequential({ layers: [tf.layers.dense({ inputShape: [40], units: 40 })] });
  model.setWeights([tf.tensor(Array(1600).fill(0.5), [40, 40]), tf.tensor(Array(40).fill(1))]);
  const x = tf.tensor(Array(200).fill(1), [5, 40]);
  const predict = () => model.predict(x) as Tfjs.Tensor;
  const firstOf = (y: Tfjs.Tensor) =>
    y.data().then(
      (values) => values[0],
      ({ message }) => message,
    );
  const [unread, read] = [predict(), predict()];
  await read.data();
  if (!canReopen) HTMLCanvasElement.prototype.getContext = () => null;
  const inFlight = firstOf(predict());
  await new Promise((resolve) => setTimeout(resolve));
  tf.backend().gl.getExtension('WEBGL_lose_context')?.loseContext();
  await inFlight;
  const results = [
    await firstOf(unread),
    await firstOf(unread.square()),
    await firstOf(read.square()),
    await firstOf(predict()),
  ];
  await tf.setBackend('weft');
  return [...results, await firstOf(predict())];
}

for (const [name, launch, limits] of BROWSERS) {
  describe(name, () => {
    let browser: Tabs;
    let page: Tab;

    async function open(t?: TestContext): Promise<Tab> {
      const opened = await browser.newPage();
      t?.after(() => opened.close());
      await opened.goto(`${server.url}/index.html`);
      return opened;
    }

    async function started(t?: TestContext): Promise<Tab> {
      const opened = await open(t);
      assert.ok(await opened.evaluate(start, limits));
      return opened;
    }

    before(async () => {
      browser = await launch();
      page = await started();
    });
    after(() => browser.close());

    Cases.CASES.forEach(([title], i) =>
      test(title, () => page.evaluate((i) => cases.checkCase('weft-webgl', cases.CASES[i]), i)),
    );

    test('mod and floorDiv are exact', () => page.evaluate(() => cases.checkExactDivision('weft-webgl')));

    test('every bit of an integer is kept', async () => {
      const isExact = () => {
        const words = Int32Array.from({ length: 4099 }, (_, i) => Math.imul(i, 0x9e3779b1));
        const results = tf.tensor(words).reverse().mul(tf.scalar(3, 'int32')).reverse().dataSync();
        return results.every((word, i) => word === Math.imul(words[i], 3));
      };
      assert.equal(await page.evaluate(isExact), true);
    });

    test('a model trains as it does on the CPU', async () => {
      const [expected, losses] = [await page.evaluate(train, 'weft'), await page.evaluate(train, 'weft-webgl')];
      assert.ok(losses[11] < losses[0] / 2, `the losses are ${losses}`);
      losses.forEach((loss, epoch) => assert.ok(Math.abs(loss - expected[epoch]) < 1e-3, `${losses} and ${expected}`));
    });

    test('a layer is one draw, new sizes compile nothing, and a warm run makes no texture', async () => {
      const run = async (sizes: number[]) => {
        const before = { ...calls, ...tf.backend().counts };
        for (const size of sizes) {
          await cases.valuesOn('weft-webgl', () => {
            const filter = cases.random([3, 3, 8, 8], 2) as Tfjs.Tensor4D;
            let x = cases.random([1, size, size, 8], 1);
            for (let layer = 0; layer < 5; layer++)
              x = tf
                .conv2d(x as Tfjs.Tensor4D, filter, 1, 'same')
                .add(cases.random([8], layer))
                .tanh();
            return x;
          });
        }
        const [compiled, textures] = [calls.linkProgram - before.linkProgram, calls.texStorage3D - before.texStorage3D];
        const fences = calls.fenceSync - before.fenceSync;
        return { compiled, textures, fences, draws: tf.backend().counts.dispatches - before.dispatches };
      };
      await page.evaluate(run, [8, 8]);
      assert.equal((await page.evaluate(run, [15, 15, 16, 16, 16])).compiled, 0);
      // The last draw puts the result's rows in order.
      assert.deepEqual(await page.evaluate(run, [16]), { compiled: 0, textures: 0, fences: 1, draws: 6 });
    });

    test('a tensor past the limit of the device is refused', async () => {
      const huge = () => cases.valuesOn('weft-webgl', () => tf.add(tf.ones([9000, 1]), tf.range(0, 9000)));
      await assert.rejects(page.evaluate(huge), /needs a texture of 20250000 texels, but the device's limit is 4096/);
    });

    test('pictures go in and out without being read back', async (t) => {
      const own = await started(t);
      const imported = Array(5).fill(true);
      assert.deepEqual(await own.evaluate(convertPictures), {
        readsBack: 0,
        imported,
        drawn: true,
        scaled: [7, 20, 3],
      });
      assert.deepEqual(await own.evaluate(takeVideoFrame), [16, 32, 3, 2, 1, 0]);
    });

    test('tensors go to and from textures', async (t) => {
      const exported = [
        { texShape: [3, 2], values: Array.from({ length: 24 }, (_, i) => 2 * i), isKept: false },
        { texShape: [1, 4], values: [2, 0, 6, 4, 10, 8, 14, 12, 18, 16, 22, 20, 0, 0, 0, 0], isKept: false },
      ];
      const refusal = 'The texture is invalid. It must be one of tf.backend().gl.';
      assert.deepEqual(await (await started(t)).evaluate(exchangeTextures), { exported, refusal, leaked: 0 });
    });

    test('a lost context takes only what was not on the host, and the page goes on', async (t) => {
      const [unread, derived, ...rest] = await (await started(t)).evaluate(loseContext, true);
      for (const message of [unread, derived])
        assert.match(message, /The WebGL context was lost.*browser took it back/);
      assert.deepEqual(rest, [441, 21, 21]);
    });

    test('without a new context, the CPU takes over', async (t) => {
      const results = await (await started(t)).evaluate(loseContext, false);
      assert.equal(results.pop(), 21);
      for (const message of results) assert.match(message, /context was lost.*'weft' can take over/);
    });

    test('the best back end is the first that works in hardware', async (t) => {
      const choose = (device: { webgpu?: boolean; renderer?: string; floats?: boolean }) => {
        const { prototype } = WebGL2RenderingContext;
        const { getExtension } = prototype;
        const { getContext } = HTMLCanvasElement.prototype;
        if (!device.webgpu) Object.defineProperty(navigator, 'gpu', { value: undefined });
        if (device.renderer === undefined) return weft.chooseBackend();
        reported.RENDERER = device.renderer;
        HTMLCanvasElement.prototype.getContext = function (this: HTMLCanvasElement, kind: string) {
          return getContext.call(this, kind as never);
        } as never;
        prototype.getExtension = function (this: WebGL2RenderingContext, name: string) {
          return name === 'EXT_color_buffer_float' && !device.floats ? null : getExtension.call(this, name as never);
        } as never;
        return weft.chooseBackend();
      };
      const chosen = async (device: Parameters<typeof choose>[0]) => (await open(t)).evaluate(choose, device);
      assert.equal(await chosen({ renderer: 'Mali-G78', floats: true }), 'weft-webgl');
      assert.equal(await chosen({ renderer: 'Mali-T720', floats: false }), 'weft');
      assert.equal(await chosen({ renderer: 'llvmpipe (LLVM 15.0.6)', floats: true }), 'weft');
      t.diagnostic(`this machine gets ${await chosen({ webgpu: true })}`);
    });
  });
}

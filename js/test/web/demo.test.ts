// The demo page, as `make web` serves it. The tests share one tab, and each brings its own model and picture.
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, before, test } from 'node:test';
import type { Browser, Page } from 'playwright-core';
import { launchChromium, SOFTWARE_CANVAS_FLAGS } from '../../../web/tools/browsers';
import { KERAS_FILE } from '../keras_file';
import { TFLITE_FILE } from '../tflite_file';
import { CLASSIFIER, DOUBLER, KERAS_CLASSIFIER, ONNX_PIXEL_CLASSES, photo, RED_MASK, SAME_SQUARE } from './demo_files';
import { root } from './support';

type Files = Record<string, string | Uint8Array>;

const ESRGAN = join(root, 'build/demo/package');
const PHONE = { width: 360, height: 640 };
/** Its left quarter is red, and the rest is a dull blue. */
const PHOTO = { 'photo.svg': photo(80, 40) };
const [RED, BLUE] = [
  [200, 60, 40, 255],
  [50, 70, 120, 255],
];

const scratch = mkdtempSync(join(tmpdir(), 'weft-'));
const pageErrors: Error[] = [];
let server: { close(): Promise<void> };
let browser: Browser;
let page: Page;

before(async () => {
  const { createServer } = await import('vite');
  const vite = await createServer({
    configFile: join(root, 'web/vite.config.mts'),
    logLevel: 'error',
    server: { port: 0 },
  });
  server = await vite.listen();
  browser = await launchChromium(...SOFTWARE_CANVAS_FLAGS);
  page = await browser.newPage({ viewport: PHONE });
  page.setDefaultTimeout(120_000);
  page.on('pageerror', (error) => pageErrors.push(error));
  // Computing on the page's own thread would freeze it. Its worker keeps WebAssembly.
  await page.addInitScript('delete globalThis.WebAssembly');
  await page.goto(vite.resolvedUrls?.local[0] as string);
});

after(async () => {
  await Promise.all([browser.close(), server.close()]);
  rmSync(scratch, { recursive: true });
  assert.deepEqual(pageErrors, []);
});

const idle = () => page.waitForSelector('body[aria-busy=false]');
const textOf = async (selector: string) => String(await page.textContent(selector));
const namesShown = () => page.locator('#result .name').allTextContents();

const startChoosing = (files: Files) =>
  page.setInputFiles(
    '#model-files',
    Object.entries(files).map(([name, bytes]) => ({
      name,
      mimeType: name.endsWith('.svg') ? 'image/svg+xml' : 'application/octet-stream',
      buffer: Buffer.from(bytes),
    })),
  );

async function statusWhenIdle(): Promise<string> {
  await idle();
  return textOf('#run-status');
}

async function choose(files: Files): Promise<void> {
  await startChoosing(files);
  assert.match(await statusWhenIdle(), /ms a picture/);
}

async function refuses(files: Files, message: RegExp): Promise<void> {
  await startChoosing(files);
  assert.match(await statusWhenIdle(), message);
  assert.ok(await page.isVisible('#run-status.failed'));
}

function writeFolder(files: Files): string {
  const folder = join(mkdtempSync(join(scratch, 'drop-')), 'mine');
  for (const [path, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes);
  }
  return folder;
}

/** As from a file manager, which a page's own events cannot imitate for a folder. */
async function drop(path: string): Promise<void> {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [path], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
    await session.send('Input.dispatchDragEvent', { type, x: 100, y: 100, data });
  }
}

async function save(index = 0): Promise<{ name: string; bytes: Buffer }> {
  const [download] = await Promise.all([page.waitForEvent('download'), page.locator('#result a').nth(index).click()]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

async function decode(png: Buffer) {
  // The levels come back as base64, since the driver takes seconds over a large array.
  const { width, height, levels } = await page.evaluate(async (base64) => {
    const bitmap = await createImageBitmap(await (await fetch(`data:image/png;base64,${base64}`)).blob());
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
    context?.drawImage(bitmap, 0, 0);
    const reader = new FileReader();
    reader.readAsDataURL(new Blob([context?.getImageData(0, 0, bitmap.width, bitmap.height).data ?? '']));
    await new Promise((resolve) => reader.addEventListener('load', resolve));
    const levels = String(reader.result).split(',')[1];
    return { width: bitmap.width, height: bitmap.height, levels };
  }, png.toString('base64'));
  const data = [...Buffer.from(levels, 'base64')];
  const at = (share: number) => data.slice(4 * (width * (height >> 1) + Math.floor(share * width))).slice(0, 4);
  return { size: [width, height], data, left: at(0.1), right: at(0.7) };
}

const savedPicture = async (index?: number) => decode((await save(index)).bytes);

function assertClose(actual: number[], expected: number[], tolerance: number): void {
  assert.equal(actual.length, expected.length);
  const worst = actual.reduce((most, level, i) => Math.max(most, Math.abs(level - expected[i])), 0);
  assert.ok(worst <= tolerance, `levels differ by ${worst}: ${actual.slice(0, 4)} and ${expected.slice(0, 4)}`);
}

test("it starts with ESRGAN, and gives its authors' result", async () => {
  assert.match(await statusWhenIdle(), /ms a picture on weft, WebAssembly/);
  const { name, bytes } = await save();
  assert.equal(name, 'flower-result.png');
  const [ours, theirs] = [
    await decode(bytes),
    await decode(readFileSync(join(ESRGAN, 'assets/samples/4x/result.png'))),
  ];
  assert.deepEqual(ours.size, [512, 512]);
  assertClose(ours.data, theirs.data, 1);
});

test('an upscaler from a folder enlarges a photo, in its proportions and colours', async () => {
  await choose({ ...CLASSIFIER, ...PHOTO });
  await page.setInputFiles('#model-folder', join(ESRGAN, 'models/x2'));
  await page.waitForSelector('#model-name:text("x2/model.json")');
  await idle();
  const { size, left, right } = await savedPicture();
  assert.deepEqual(size, [160, 80]);
  assertClose([...left, ...right], [...RED, ...BLUE], 4);
});

test('the tiles of a large photo join exactly', async () => {
  const path = join(ESRGAN, 'assets/samples/4x/result.png');
  await choose({ ...DOUBLER, 'large.png': readFileSync(path) });
  const [given, { size, data }] = [await decode(readFileSync(path)), await savedPicture()];
  assert.deepEqual(size, [1024, 1024]);
  const doubled = data.map((_, i) => given.data[4 * (512 * (i >> 13) + ((i >> 3) % 512)) + (i % 4)]);
  assertClose(data, doubled, 0);
});

test("a model of a fixed size gives back the photo's size and contrast", async () => {
  await choose({ ...SAME_SQUARE, ...PHOTO });
  for (const range of ['unit', 'signed', 'bytes']) {
    await page.selectOption('#pixel-range', range);
    await idle();
    const { size, left, right } = await savedPicture();
    assert.deepEqual([size, left, right], [[80, 40], RED, BLUE], range);
  }
});

test('a mask is shown, and cuts out the photo', async () => {
  await choose({ ...RED_MASK, ...PHOTO });
  const [mask, cutOut] = [await savedPicture(0), await savedPicture(1)];
  assert.deepEqual([mask.size, mask.left[0], mask.right[0]], [[80, 40], 255, 0]);
  assert.deepEqual([cutOut.left, cutOut.right[3]], [RED, 0]);
});

test('a dropped folder may hold other files, and labels stay text', async () => {
  const red = '<img src=x onerror=alert(1)>';
  await choose({ ...RED_MASK, ...PHOTO });
  const others = { 'README.md': 'Mine', 'package.json': '{}', '._model.json': '?', 'plot.png': '?' };
  await drop(writeFolder({ ...CLASSIFIER, ...others, 'extra/Labels.TXT': `\ufeff${red}\r\ngreen\r\n\r\nblue\r\n` }));
  await page.waitForSelector('#model-name:text("mine/model.json")');
  await idle();
  assert.deepEqual(await namesShown(), ['blue', red, 'green']);
  assert.equal(await page.locator('#result img').count(), 0);
  assert.match(await textOf('#run-notes'), /Not used: .*mine\/README\.md/);
  assert.equal(JSON.parse(String((await save()).bytes))[0].label, 'blue');
});

test('labels may come later, in other forms', async () => {
  await choose({ ...CLASSIFIER, ...PHOTO });
  assert.deepEqual(await namesShown(), ['class 2', 'class 0', 'class 1']);
  for (const [name, bytes, first] of [
    ['index.json', '{"0": ["n0", "r"], "1": ["n1", "g"], "2": ["n2", "navy"]}', 'navy'],
    ['config.json', '{"id2label": {"0": "r", "1": "g", "2": "azure"}}', 'azure'],
    ['notepad.txt', Buffer.from('\ufeffr\r\ng\r\nbleu foncé', 'utf16le'), 'bleu foncé'],
    ['labels.txt', 'one\ntwo', 'class 2'],
  ] as const) {
    await choose({ [name]: bytes });
    assert.equal((await namesShown())[0], first);
  }
  assert.match(await textOf('#run-notes'), /The 2 labels do not fit the model's 3 outputs/);
});

test('ONNX, TFLite and Keras files run', async () => {
  await choose({ ...ONNX_PIXEL_CLASSES, ...PHOTO, 'labels.json': '["red", "green", "blue"]' });
  assert.deepEqual(await page.locator('#result .bar-row').allTextContents(), ['blue75.0%', 'red25.0%']);
  assert.deepEqual((await savedPicture()).size, [80, 40]);
  // The mean colour is 87.5, 67.5 and 100.
  for (const [files, top] of [
    [{ 'colour.tflite': TFLITE_FILE }, (3 * 100) / 255],
    [{ 'colour.keras': KERAS_CLASSIFIER }, 100 / 255],
  ] as const) {
    await choose(files);
    assertClose([Number(await textOf('#result .value'))], [top], 0.01);
  }
});

test('a missing or damaged file is named, and nothing runs on random weights', async () => {
  await choose({ ...RED_MASK, ...PHOTO });
  const { 'model.json': json, 'shard1.bin': first, 'shard2.bin': second } = CLASSIFIER;
  const withoutWeights = JSON.stringify({ ...JSON.parse(String(json)), weightsManifest: undefined });
  const graph = JSON.stringify({ ...JSON.parse(String(json)), modelTopology: { node: [] } });
  await refuses({ 'model.json': json }, /^model\.json: its weight files shard1\.bin, shard2\.bin are missing/);
  await refuses({ 'graph.json': graph, 'shard1.bin': first }, /^graph\.json: its weight file shard2\.bin is missing/);
  await refuses(
    { ...CLASSIFIER, 'shard1.bin': first.slice(4) },
    /: shard1\.bin or shard2\.bin is damaged.*48 bytes, not 44/,
  );
  await refuses({ ...CLASSIFIER, 'shard2.bin': 'version https://git-lfs.github' }, /shard2\.bin is a Git LFS pointer/);
  await refuses({ ...CLASSIFIER, 'model.json': json.slice(0, 99) }, /^model\.json: it is damaged/);
  await refuses({ 'model.json': withoutWeights }, /^model\.json: .*has none of its weights/);
  await refuses({ 'shard2.bin': second }, /no model, picture or labels file in shard2\.bin/);
  await refuses({ ...CLASSIFIER, 'b.tflite': TFLITE_FILE }, /2 models.*b\.tflite, model\.json/);
  await refuses({ 'cut.tflite': TFLITE_FILE.subarray(0, 500) }, /^cut\.tflite: TFLite model: truncated/);
  await refuses({ 'cut.keras': KERAS_FILE.bytes.subarray(0, 500) }, /^cut\.keras: the zip archive is truncated/);
  await refuses({ 'table.keras': KERAS_FILE.bytes }, /^table\.keras: .*one picture, but this one takes \[any, 2\]/);
  await refuses({ 'lone.onnx': ONNX_PIXEL_CLASSES['model.onnx'] }, /^lone\.onnx: .*model\.onnx_data/);
  await refuses({ '<b>.png': 'no picture' }, /^<b>\.png is not a picture/);
  await choose(PHOTO);
  assert.match(await textOf('#result'), /Mask/);
});

test("on a phone, an error comes into sight, and the page keeps the screen's width", async () => {
  await page.locator('footer').scrollIntoViewIfNeeded();
  await refuses({ [`${'long'.repeat(40)}.bin`]: '?' }, /no model/);
  const { y, height } = (await page.locator('#run-status').boundingBox()) ?? assert.fail();
  assert.ok(y >= 0 && y + height <= PHONE.height, `the error is at ${y}`);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
});

test('training stops when told to, and files that came meanwhile are then taken', async () => {
  await choose(SAME_SQUARE);
  // In the page, since training could end between two calls from here.
  const meanwhile = await page.evaluate(
    async (svg) => {
      const status = document.getElementById('train-status') as HTMLElement;
      document.getElementById('train-button')?.click();
      while (!status.textContent?.startsWith('Epoch')) {
        await new Promise((resolve) => new MutationObserver(resolve).observe(status, { childList: true }));
      }
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([svg], 'late.svg', { type: 'image/svg+xml' }));
      dispatchEvent(new DragEvent('drop', { dataTransfer }));
      document.getElementById('train-stop')?.click();
      return document.getElementById('run-status')?.textContent;
    },
    photo(24, 48),
  );
  assert.equal(meanwhile, 'Waiting for training to end…');
  assert.match(await statusWhenIdle(), /ms a picture/);
  assert.match(await textOf('#train-status'), /^Stopped after epoch \d+ of 80/);
  assert.match(await textOf('#result'), /24 × 48/);
});

test('each back end of weft runs the model', async () => {
  await choose({ ...CLASSIFIER, ...PHOTO });
  const scores = () => page.locator('#result .value').allTextContents();
  const expected = await scores();
  for (const name of ['WebGL', 'WebGPU', 'WebAssembly']) {
    await page.click(`.switch label:text("${name}")`);
    assert.match(await statusWhenIdle(), new RegExp(`on weft, ${name}$`));
    assert.deepEqual(await scores(), expected);
  }
});

test('the race times six back ends, with bars that a phone has room for', async () => {
  await choose({ ...CLASSIFIER, ...PHOTO });
  await page.evaluate(() => ['race-button', 'race-stop'].forEach((id) => document.getElementById(id)?.click()));
  await idle();
  assert.equal(await textOf('#race-status'), 'Stopped.');

  await page.click('#race-button');
  await idle();
  const lanes = await page.locator('#lanes .bar-row').allTextContents();
  assert.equal(lanes.filter((lane) => lane.endsWith(' ms')).length, 6, String(lanes));
  assert.match(await textOf('#race-status'), /On WebAssembly.*On WebGPU.*On WebGL/);
  const widths = await page.$$eval('#lanes .bar', (bars) => bars.map((bar) => bar.clientWidth));
  assert.ok(Math.max(...widths) > PHONE.width / 2, String(widths));
});

test("TF.js's lanes stay empty for a model that only weft can read", async () => {
  await choose({ 'colour.keras': KERAS_CLASSIFIER });
  await page.click('#race-button');
  await idle();
  const reasons = await page.locator('#lanes small').allTextContents();
  assert.deepEqual(reasons, Array(3).fill('TF.js does not open Keras files.'));
});

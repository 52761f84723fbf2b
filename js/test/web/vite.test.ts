// The package under Vite, installed in a project that has no settings at all.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchChromium } from '../../../web/tools/browsers';
import { KERAS_FILE } from '../keras_file';
import { examplesOn, MEAN_COLOUR, MEAN_COLOUR_WEIGHTS } from '../manual';
import { root } from './support';

const PAGE = `<script type="module">
  import * as tf from '@tensorflow/tfjs';
  import 'weft/browser';
  await tf.setBackend('weft');
  const model = await tf.loadLayersModel('model.keras');
  const total = await tf.range(0, 100).square().sum().add(model.predict(tf.tensor([[1, 2]])).sum()).array();
  document.body.append(Object.assign(document.createElement('output'), { value: tf.getBackend() + ' ' + total }));
</script>`;

const RED = `<svg xmlns='http://www.w3.org/2000/svg' width='4' height='4'><path d='M0 0h4v4H0z' fill='red'/></svg>`;
const MANUAL_PAGE = `<img src="red.svg"><script type="module">${examplesOn('docs/browser.md')[0]}</script>`;

test('it loads from the development server, which bundles dependencies apart from their files', async (t) => {
  const project = mkdtempSync(join(tmpdir(), 'weft-'));
  mkdirSync(join(project, 'node_modules'));
  for (const file of ['package.json', 'dist/browser.mjs', 'dist/weft-keras.mjs', 'dist/weft-layers.mjs'])
    cpSync(join(root, file), join(project, 'node_modules/weft', file));
  symlinkSync(join(root, 'node_modules/@tensorflow'), join(project, 'node_modules/@tensorflow'));
  const files = {
    'index.html': PAGE,
    'manual.html': MANUAL_PAGE,
    'red.svg': RED,
    'model.keras': KERAS_FILE.bytes,
    'model.json': MEAN_COLOUR,
    'axes.bin': MEAN_COLOUR_WEIGHTS,
  };
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(project, name), contents);

  const { createServer } = await import('vite');
  const server = await createServer({ root: project, logLevel: 'error', server: { host: '127.0.0.1', port: 0 } });
  const browser = await launchChromium();
  t.after(async () => {
    await Promise.all([browser.close(), server.close()]);
    rmSync(project, { recursive: true });
  });
  await server.listen();
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(server.resolvedUrls?.local[0] as string);
  assert.equal(await page.textContent('output'), 'weft 328357.5');

  const printed = page.waitForEvent('console', (message) => message.type() === 'log');
  await page.goto(new URL('manual.html', page.url()).href);
  assert.deepEqual(await (await printed).args()[0].jsonValue(), [[255, 0, 0]]);
});

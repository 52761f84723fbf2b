// Times transformers in Chromium on one thread, against onnxruntime-web. Each run has a new browser.
//
//   chromium.ts [JOB...] [--rounds N]
import { basename, dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import type * as Ort from 'onnxruntime-common';
import { launchChromium } from '../../web/tools/browsers';
import { serve } from '../../web/tools/server';
import { readArguments, start } from './command_line';
import { compare, type Runtime } from './compare';
import { installNpm } from './cache';
import { weftFile } from './runtimes';
import type * as taskModule from './task';

// The page's globals.
declare const ort: typeof Ort;
declare const bench: typeof taskModule;

const JOBS = ['encode-24', 'encode-128', 'encode-128-int8'];

/** `script` sets the global `ort`. */
function pageRuntime(name: string, script: string): Runtime {
  const entryPoints = [join(__dirname, 'task.ts')];
  const { outputFiles } = buildSync({ entryPoints, bundle: true, globalName: 'bench', write: false });
  const scripts = `<script src="runtime/${basename(script)}"></script><script src="task.js"></script>`;
  const files = { '/index.html': `<meta charset="utf-8">${scripts}`, '/task.js': outputFiles[0].text };
  return {
    name,
    async run(task) {
      const browser = await launchChromium();
      const folders = { runtime: dirname(script), model: dirname(task.file) };
      const server = await serve({ folders, files, isolated: true });
      try {
        const page = await browser.newPage();
        await page.goto(`${server.url}/index.html`);
        const served = { ...task, file: `/model/${basename(task.file)}` };
        return await page.evaluate((task) => {
          ort.env.wasm.numThreads = 1;
          return bench.runTask(ort, task, { provider: 'wasm', threads: 1, secondPass: true });
        }, served);
      } finally {
        server.close();
        await browser.close();
      }
    },
  };
}

start(async () => {
  const { jobs, rounds } = readArguments(JOBS);
  const weft = pageRuntime('weft', weftFile('weft-onnx.min.js'));
  const peer = pageRuntime('ONNX Runtime', join(await installNpm('onnxruntime-web', '1.31.1'), 'dist/ort.wasm.min.js'));
  await compare([{ title: 'Chromium', peers: [peer], weft, figures: ['ms', 'againMs', 'firstMs'] }], jobs, rounds);
});

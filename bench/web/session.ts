import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { launchChromium } from '../../web/tools/browsers';
import { serve } from '../../web/tools/server';
import type { PageApi } from './page';

declare const api: PageApi;

/** Chromium, and a server that has the folder `models` under /models. */
export async function openSession(models: string) {
  const { outputFiles } = await build({
    entryPoints: [join(__dirname, 'page.ts')],
    alias: { 'weft/browser': join(__dirname, '../../dist/browser.mjs') },
    external: ['fs', 'path', 'os', 'perf_hooks', 'worker_threads'],
    bundle: true,
    write: false,
  });
  const server = await serve({
    folders: { models, 'tfjs-wasm': dirname(require.resolve('@tensorflow/tfjs-backend-wasm')) },
    files: { '/index.html': '<meta charset="utf-8"><script src="page.js"></script>', '/page.js': outputFiles[0].text },
    isolated: true,
  });
  return {
    /** Calls a function of the page's, in a new browser, so that no shader is cached. */
    async call<Name extends Exclude<keyof PageApi, 'start'>>(
      backend: string,
      threads: number,
      name: Name,
      ...args: Parameters<PageApi[Name]>
    ) {
      const browser = await launchChromium();
      try {
        const page = await browser.newPage();
        await page.goto(`${server.url}/index.html`);
        await page.evaluate(([backend, threads]) => api.start(backend, threads), [backend, threads] as const);
        const call = { name: name as string, args: args as unknown[] };
        const result = await page.evaluate(({ name, args }) => Reflect.apply(Reflect.get(api, name), api, args), call);
        return result as Awaited<ReturnType<PageApi[Name]>>;
      } finally {
        await browser.close();
      }
    },
    close: server.close,
  };
}

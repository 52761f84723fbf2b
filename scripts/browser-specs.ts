// Runs the specs that TF.js publishes in its core package on one of weft's back ends, in Chromium.
//
//   browser-specs.ts BACKEND [PATTERN]
//
// Only specs whose full names match the pattern run.
import { join } from 'node:path';
import { build } from 'esbuild';
import { launchChromium, SOFTWARE_CANVAS_FLAGS } from '../web/tools/browsers';
import { serve } from '../web/tools/server';
import { dist, root } from './run';

interface Result {
  fullName: string;
  status: string;
  failedExpectations: { message: string }[];
}

declare function runSpecs(pattern: string): Promise<Result[]>;

const CORE = '@tensorflow/tfjs-core/dist';
const [backend, pattern = ''] = process.argv.slice(2);

const PAGE_SCRIPT = `
import jasmineRequire from 'jasmine-core/lib/jasmine-core/jasmine.js';
import 'weft/browser';
import { setTestEnvs } from '${CORE}/jasmine_util';

globalThis.runSpecs = async (pattern) => {
  const jasmine = jasmineRequire.core(jasmineRequire);
  const env = jasmine.getEnv();
  Object.assign(globalThis, jasmineRequire.interface(jasmine, env));
  jasmine.DEFAULT_TIMEOUT_INTERVAL = 60000;
  const name = ${JSON.stringify(backend)};
  setTestEnvs([{ name, backendName: name, flags: {}, isDataSync: true }]);
  await import('${CORE}/tests');
  const results = [];
  const noteFailure = (result) => result.failedExpectations.length > 0 && results.push({ ...result, status: 'failed' });
  env.configure({ random: false, specFilter: (spec) => new RegExp(pattern).test(spec.getFullName()) });
  env.addReporter({ specDone: (result) => results.push(result), suiteDone: noteFailure, jasmineDone: noteFailure });
  await env.execute();
  return results.map(({ fullName, status, failedExpectations }) =>
    ({ fullName, status, failedExpectations: failedExpectations.map(({ message }) => ({ message })) }));
};`;

async function main(): Promise<void> {
  const { outputFiles } = await build({
    stdin: { contents: PAGE_SCRIPT, resolveDir: root },
    alias: { 'weft/browser': join(dist, 'browser.mjs') },
    external: ['fs', 'worker_threads', 'child_process'],
    define: { global: 'globalThis' },
    // The package calls its specs free of side effects.
    ignoreAnnotations: true,
    bundle: true,
    write: false,
    logLevel: 'error',
  });
  const files = {
    '/index.html': '<meta charset="utf-8"><body><script src="page.js"></script>',
    '/page.js': outputFiles[0].text,
  };
  const server = await serve({ folders: {}, files, isolated: false });
  const browser = await launchChromium(...SOFTWARE_CANVAS_FLAGS);
  try {
    const page = await browser.newPage();
    await page.route(
      (url) => url.protocol.startsWith('http') && url.origin !== server.url,
      (route) => route.abort(),
    );
    await page.goto(`${server.url}/index.html`);
    const results = await page.evaluate((pattern) => runSpecs(pattern), pattern);
    const [passed, failed] = ['passed', 'failed'].map((wanted) => results.filter(({ status }) => status === wanted));
    for (const { fullName, failedExpectations } of failed) {
      console.log(`FAIL ${fullName}\n     ${failedExpectations[0].message.split('\n')[0].slice(0, 240)}`);
    }
    console.log(`${passed.length} passed, ${failed.length} failed`);
    process.exitCode = failed.length > 0 || passed.length === 0 ? 1 : 0;
  } finally {
    await browser.close().finally(server.close);
  }
}

void main();

// The WebAssembly engine under Node.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runInstalledTests } from '../../../scripts/release/installed_tests';
import { dist, root } from './support';

function runScript(script: string, environment: Record<string, string>) {
  const code = `const tf = require(${JSON.stringify(dist)}); const print = (value) => console.log(JSON.stringify(value)); ${script}`;
  const env = { ...process.env, WEFT_ENGINE: '', ...environment };
  return spawnSync(process.execPath, ['-e', code], { cwd: root, env, encoding: 'utf8', timeout: 120_000 });
}

test('a platform without a binary runs on WebAssembly with threads, and is told so once', () => {
  const script = `
    const ones = tf.ones([300, 300]);
    const step = (left) => {
      if (tf.matMul(ones, ones).mean().arraySync() !== 300) throw new Error('wrong product');
      if (left > 0) return setTimeout(step, 50, left - 1);
      print([tf.getBackend(), tf.backend().engineInfo().threads]);
    };
    step(10);`;
  const { stdout, stderr, status } = runScript(script, { WEFT_NATIVE_DIR: join(root, 'docs'), WEFT_THREADS: '3' });
  assert.equal(status, 0, stderr);
  assert.deepEqual(JSON.parse(stdout), ['tensorflow', 3]);
  assert.equal(stderr.trimEnd().split('\n').length, 1);
  assert.match(stderr, /runs on WebAssembly.*no native binary/);
});

test('errors cross the boundary, and the engine goes on', () => {
  const script = `
    const attempt = (work) => { try { work(); } catch (error) { return error.message; } };
    print([
      attempt(() => tf.gather([1, 2], [5]).dataSync()),
      attempt(() => tf.ones([40000, 1]).matMul(tf.ones([1, 26000])).dataSync()),
      attempt(() => tf.node.decodePng(new Uint8Array(9))),
      tf.string.staticRegexReplace(['a-b'], '(a)-', 'x').arraySync(),
    ]);`;
  const { stdout, stderr } = runScript(script, { WEFT_ENGINE: 'wasm' });
  assert.equal(stderr, '');
  const [index, memory, image, replaced] = JSON.parse(stdout);
  assert.match(index, /index value 5/);
  assert.match(memory, /out of memory|limit/);
  assert.match(image, /Expected image/);
  assert.deepEqual(replaced, ['xb']);
});

test("the package's own tests pass on it", (t) => {
  const folder = mkdtempSync(join(root, 'build/package-'));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const file of ['dist', 'package.json', 'README.md', 'CHANGELOG.md', 'LICENSE'])
    cpSync(join(root, file), join(folder, file), { recursive: true });
  runInstalledTests(folder, [process.execPath], { WEFT_ENGINE: 'wasm' });
});

test('an unknown engine is refused', () => {
  assert.match(runScript('', { WEFT_ENGINE: 'wsam' }).stderr, /WEFT_ENGINE: expected native or wasm, got "wsam"/);
});

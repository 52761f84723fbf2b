// Tries an addon in a child process, where a crash does no harm.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ABSENT, TENSORS } from '../engine/words';

const SIZE = 256;
const TIMEOUT_MS = 60_000;

/** A product on the engine's threads, and an exception that is caught. It is text, so that no bundler rewrites it. */
const TRIAL = `
  const addon = { exports: {} };
  process.dlopen(addon, process.argv[1]);
  const engine = addon.exports;
  const row = engine.table().split('\\n').findIndex((line) => line.startsWith('kernel;BatchMatMul;'));
  const twos = engine.write(0, Float64Array.of(${SIZE}, ${SIZE}), 2, new Float32Array(${SIZE * SIZE}).fill(2));
  const operand = [${TENSORS}, 4, twos, 2, ${SIZE}, ${SIZE}];
  const words = Float64Array.of(...operand, ...operand, ${ABSENT}, 0, ${ABSENT}, 0);
  engine.call(row, words, words.length);
  const isRight = new Float32Array(engine.read(words[1])).every((value) => value === ${4 * SIZE});
  require('node:assert').ok(isRight, 'a product is wrong');
  require('node:assert').throws(() => engine.read(1e6));`;

/** Throws if the addon fails. One that has passed is not tried again. */
export function checkFirstLoad(file: string): void {
  const { size, mtimeMs } = statSync(file);
  const identity = createHash('sha256').update([file, size, mtimeMs, process.version].join()).digest('hex');
  const mark = join(tmpdir(), `weft-loads-${identity.slice(0, 32)}`);
  if (existsSync(mark)) return;
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: '1', NODE_OPTIONS: '' };
  const { status, signal, stderr, error } = spawnSync(process.execPath, ['-e', TRIAL, file], {
    env,
    timeout: TIMEOUT_MS,
  });
  if (status !== 0) {
    const cause = error?.message ?? signal ?? /^\w*Error\b.*/m.exec(String(stderr))?.[0] ?? `status ${status}`;
    throw new Error(`${file} failed its trial in a child process: ${cause}`);
  }
  try {
    writeFileSync(mark, '', { flag: 'wx' });
  } catch {
    // The next process then tries it again, unless another has just left the mark.
  }
}

// Runs the tests of js/test on an installed package, with any system's Node.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { closeSync, cpSync, mkdirSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { root } from '../run';

/** `folder` is the package. The tests go into it as JavaScript, since tsx needs a binary of its own. */
export function runInstalledTests(folder: string, node: string[], environment: Record<string, string>): void {
  const tests = join(folder, 'js/test');
  mkdirSync(tests, { recursive: true });
  const names = readdirSync(join(root, 'js/test')).filter((name) => name.endsWith('.ts'));
  for (const name of names) {
    const source = readFileSync(join(root, 'js/test', name), 'utf8').replace(/'\.\.\/src(?=['/])/g, "'../../dist");
    writeFileSync(join(tests, name.replace(/ts$/, 'js')), transformSync(source, { loader: 'ts', format: 'cjs' }).code);
  }
  cpSync(join(root, 'docs'), join(folder, 'docs'), { recursive: true });
  const files = names.filter((name) => name.endsWith('.test.ts')).map((name) => name.replace(/ts$/, 'js'));
  const flags = ['--test', '--test-reporter=tap', `--test-concurrency=${availableParallelism()}`];
  const output = runCaptured([...node, ...flags, ...files], tests, environment);
  assert.match(output, /^# pass [1-9]/m);
  console.error(output.match(/^# (pass|fail|skipped) .*/gm)?.join(', '));
}

/** Gives the output, by way of a file, as Node under wine cannot write to a pipe of Linux's. */
export function runCaptured(words: string[], cwd: string, environment: Record<string, string> = {}): string {
  const log = join(root, 'build/installed_tests.log');
  const file = openSync(log, 'w');
  // With that variable, Node's test runner would take itself for a part of another.
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, ...environment };
  const { status, error } = spawnSync(words[0], words.slice(1), { cwd, env, stdio: ['ignore', file, file] });
  closeSync(file);
  if (error) throw error;
  const stdout = readFileSync(log, 'utf8');
  if (status === 0) return stdout;
  const failures = stdout.match(/^ *not ok [^]*?^ *\.\.\.$/gm);
  throw new Error(`${words.join(' ')} failed with status ${status}:\n${failures?.join('\n') ?? stdout}`);
}

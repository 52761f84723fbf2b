// The manual's examples for Node, each run as a program.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { test } from 'node:test';
import * as tf from '../src';
import { examplesOn, MEAN_COLOUR, MEAN_COLOUR_WEIGHTS } from './manual';
import { requireText } from './programs';
import { scratchFolder } from './support';

test("the manual's examples run", async (t) => {
  const cwd = scratchFolder(t);
  mkdirSync(join(cwd, 'model'));
  writeFileSync(join(cwd, 'model/model.json'), MEAN_COLOUR);
  writeFileSync(join(cwd, 'model/axes.bin'), MEAN_COLOUR_WEIGHTS);
  writeFileSync(join(cwd, 'cat.jpg'), await tf.node.encodeJpeg(tf.fill([8, 8, 3], 255, 'int32')));

  const printed = ['README.md', 'docs/node.md', 'docs/custom-layers.md'].flatMap(examplesOn).map((example) => {
    const program = example.replace("require('weft')", requireText('../src'));
    const { status, stdout, stderr } = spawnSync(process.execPath, ['--eval', program], { cwd, encoding: 'utf8' });
    assert.equal(status, 0, stderr);
    return stdout;
  });
  assert.match(printed.join(''), /\[ 1, 1, 1 \]/);
});

test("the package's pages link only to files that it has", () => {
  const root = join(__dirname, '../..');
  const { files } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')) as { files: string[] };
  // npm packs the README and the licence without being asked.
  const entries = [...files, 'README.md', 'LICENSE'];
  const isPacked = (path: string) => entries.some((entry) => path === entry || path.startsWith(`${entry}/`));
  const pages = ['.', 'docs']
    .flatMap((folder) => readdirSync(join(root, folder)).map((name) => posix.join(folder, name)))
    .filter((path) => path.endsWith('.md') && isPacked(path));
  assert.ok(pages.includes('docs/node.md'));

  for (const page of pages) {
    const prose = readFileSync(join(root, page), 'utf8').replace(/```[^]*?```|`[^`]*`/g, '');
    for (const [, link] of prose.matchAll(/\]\((?!https?:)([^)#]+)/g)) {
      const target = posix.join(posix.dirname(page), link);
      assert.ok(isPacked(target) && existsSync(join(root, target)), `${page} links to ${link}`);
    }
  }
});

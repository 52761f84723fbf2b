// The manual's examples for Node, each run as a program.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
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

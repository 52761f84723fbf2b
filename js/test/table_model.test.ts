// A model that the command makes for a table takes the raw values here too, and in official TF.js once converted.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import * as official from '@tensorflow/tfjs';
import * as tf from '../src';
import { folder, savedFiles, weft } from './exports';
import { assertClose, onTfjs } from './support';

test('a table model encodes its inputs as the command does', async () => {
  const rows = Array.from({ length: 20 }, (_, i) => `${3000 + 70 * i},${i % 3 ? 'red' : 'blue'},${i + (i % 3) / 7}`);
  writeFileSync(join(folder, 'rows.csv'), ['mass,colour,size', ...rows, 'NA,red,3'].join('\n'));
  writeFileSync(join(folder, 'new.csv'), 'mass,colour\n3500,blue\n,red\n4000,pink\n');
  weft('train', '--csv', 'rows.csv', '--label', 'size', '--epochs', '3', '--save', 'trained');
  weft('run', 'trained', '--input', 'new.csv', '--predictions', 'predicted.csv');
  const lines = readFileSync(join(folder, 'predicted.csv'), 'utf8').trim().split('\n').slice(1);
  const expected = lines.map((line) => Number(line.split(',')[1]));
  const inputs = () => ({
    mass: tf.tensor2d([3500, NaN, 4000], [3, 1]),
    colour: tf.tensor2d(['blue', 'red', 'pink'], [3, 1]),
  });

  const model = await tf.loadLayersModel(pathToFileURL(join(folder, 'trained', 'model.json')).href);
  assertClose((model.predict(Object.values(inputs())) as tf.Tensor).dataSync(), expected);

  weft('convert', 'trained', 'web');
  const converted = await onTfjs(async () => {
    const graph = await official.loadGraphModel(savedFiles('web'));
    return ((await graph.predictAsync(inputs())) as tf.Tensor).dataSync();
  });
  assertClose(converted, expected);
});

// For tests that run what the command has saved on official TF.js. Nothing here registers weft's back end.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { nativeFile } from '../src/node/native_files';

tf.env().set('PROD', true);
export const folder = mkdtempSync(join(tmpdir(), 'weft-'));
after(() => rmSync(folder, { recursive: true }));

export const weft = (...args: string[]) => execFileSync(nativeFile('weft'), args, { cwd: folder, stdio: 'pipe' });

export type LayerRow = [className: string, config?: object];

const spread = { class_name: 'RandomUniform', config: { minval: 0.1, maxval: 0.6 } };

/** A model without weights. Loading it initializes them, and no bias or statistic keeps its neutral value. */
export function writeChain(version: string, shape: (number | null)[], rows: LayerRow[], dtype = 'float32'): void {
  const initializers = Object.fromEntries(
    ['bias', 'beta', 'moving_mean', 'mean', 'variance'].map((name) => [`${name}_initializer`, spread]),
  );
  const layers = [
    { class_name: 'InputLayer', config: { name: 'x', batch_input_shape: [null, ...shape], dtype } },
    ...rows.map(([class_name, config]) => ({ class_name, config: { ...initializers, ...config } })),
  ];
  const modelTopology = { keras_version: version, class_name: 'Sequential', config: { name: 'net', layers } };
  writeFileSync(join(folder, 'bare.json'), JSON.stringify({ modelTopology, weightsManifest: [] }));
}

export function savedFiles(name: string): tf.io.IOHandler {
  const saved = JSON.parse(readFileSync(join(folder, name, 'model.json'), 'utf8')) as tf.io.ModelJSON;
  const shards = saved.weightsManifest.flatMap((group) =>
    group.paths.map((path) => readFileSync(join(folder, name, path))),
  );
  const weightSpecs = saved.weightsManifest.flatMap((group) => group.weights);
  return tf.io.fromMemory({ ...saved, weightSpecs, weightData: new Uint8Array(Buffer.concat(shards)).buffer });
}

function predictInWeft(name: string, x: tf.Tensor): tf.Tensor {
  writeFileSync(join(folder, 'x.json'), JSON.stringify(x.arraySync()));
  weft('run', name, '--input', 'x.json', '--out-dir', 'out');
  const bytes = readFileSync(join(folder, 'out', '0.npy'));
  const start = 10 + bytes.readUInt16LE(8);
  const Values = bytes.subarray(0, start).includes('<i4') ? Int32Array : Float32Array;
  return tf.tensor1d(new Values(new Uint8Array(bytes.subarray(start)).buffer)).toFloat();
}

/** `y` is what weft's model `source` gives for `x`. */
export function assertSameAsWeft(y: tf.Tensor, source: string, x: tf.Tensor, tolerance = 1e-5): void {
  const expected = predictInWeft(source, x);
  const actual = y.flatten();
  assert.equal(actual.size, expected.size);
  const error = actual.sub(expected).abs().div(expected.abs().maximum(1)).max().dataSync()[0];
  assert.ok(error <= tolerance, `the predictions differ by ${error}`);
}

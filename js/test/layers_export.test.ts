// Models that weft saves must load in official TF.js and predict the same there. Nothing here registers weft's back end.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { nativeFile } from '../src/node/native_files';

tf.env().set('PROD', true);
const folder = mkdtempSync(join(tmpdir(), 'weft-'));
after(() => rmSync(folder, { recursive: true }));

const weft = (...args: string[]) => execFileSync(nativeFile('weft'), args, { cwd: folder, stdio: 'pipe' });

type LayerRow = [className: string, config?: object];

const spread = { class_name: 'RandomUniform', config: { minval: 0.1, maxval: 0.6 } };

/** A model without weights. Loading it initializes them, and no bias or statistic keeps its neutral value. */
function writeChain(version: string, shape: number[], rows: LayerRow[]): void {
  const initializers = Object.fromEntries(
    ['bias', 'beta', 'moving_mean', 'mean', 'variance'].map((name) => [`${name}_initializer`, spread]),
  );
  const layers = [
    { class_name: 'InputLayer', config: { name: 'x', batch_input_shape: [null, ...shape] } },
    ...rows.map(([class_name, config]) => ({ class_name, config: { ...initializers, ...config } })),
  ];
  const modelTopology = { keras_version: version, class_name: 'Sequential', config: { name: 'net', layers } };
  writeFileSync(join(folder, 'bare.json'), JSON.stringify({ modelTopology, weightsManifest: [] }));
}

function loadInTfjs(name: string): Promise<tf.LayersModel> {
  const saved = JSON.parse(readFileSync(join(folder, name, 'model.json'), 'utf8')) as tf.io.ModelJSON;
  const shards = saved.weightsManifest.flatMap((group) =>
    group.paths.map((path) => readFileSync(join(folder, name, path))),
  );
  const weightSpecs = saved.weightsManifest.flatMap((group) => group.weights);
  return tf.loadLayersModel(
    tf.io.fromMemory({ ...saved, weightSpecs, weightData: new Uint8Array(Buffer.concat(shards)).buffer }),
  );
}

function predictInWeft(name: string, x: tf.Tensor): tf.Tensor {
  writeFileSync(join(folder, 'x.json'), JSON.stringify(x.arraySync()));
  weft('run', name, '--input', 'x.json', '--out-dir', 'out');
  const bytes = readFileSync(join(folder, 'out', '0.npy'));
  return tf.tensor1d(new Float32Array(new Uint8Array(bytes.subarray(10 + bytes.readUInt16LE(8))).buffer));
}

async function assertSameInTfjs(saved: string, source: string, x: tf.Tensor, tolerance = 1e-5): Promise<void> {
  const expected = predictInWeft(source, x);
  const actual = ((await loadInTfjs(saved)).predict(x) as tf.Tensor).flatten();
  assert.equal(actual.size, expected.size);
  const error = actual.sub(expected).abs().div(expected.abs().maximum(1)).max().dataSync()[0];
  assert.ok(error <= tolerance, `the predictions differ by ${error}`);
}

const images = tf.randomUniform([2, 8, 8, 4], -1, 1, 'float32', 1);
const sequences = tf.randomUniform([2, 6, 4], -1, 1, 'float32', 2);
const words = tf.tensor2d([3, 1, 0, 0, 0, 2, 4, 1], [2, 4]);
const lstm = (config: object = {}) => ({ units: 3, recurrent_activation: 'sigmoid', go_backwards: false, ...config });

const convnet: LayerRow[] = [
  ['Conv2D', { filters: 4, kernel_size: [3, 3], padding: 'same', activation: 'relu' }],
  ['BatchNormalization'],
  ['SeparableConv2D', { filters: 3, kernel_size: [2, 2], depth_multiplier: 2 }],
  ['MaxPooling2D', { pool_size: [2, 2] }],
  ['Conv2DTranspose', { filters: 2, kernel_size: [3, 3], strides: [2, 2], padding: 'same' }],
  ['Flatten'],
  ['Dense', { units: 3, activation: 'softmax' }],
];

const cases: [title: string, version: string, x: tf.Tensor, rows: LayerRow[]][] = [
  ['a convnet', 'tfjs-layers 4.22.0', images, convnet],
  [
    'recurrent layers with masks',
    'tfjs-layers 4.22.0',
    words,
    [
      ['Embedding', { input_dim: 5, output_dim: 3, mask_zero: true }],
      ['Bidirectional', { layer: { class_name: 'GRU', config: { units: 2, return_sequences: true } } }],
      ['TimeDistributed', { layer: { class_name: 'Dense', config: { units: 2 } } }],
      ['LSTM', lstm()],
    ],
  ],
  [
    'image layers of Keras 3 that TF.js lacks',
    '3.4.1',
    images,
    [
      ['RandomFlip'],
      ['Normalization', { axis: [-1] }],
      ['Conv2D', { filters: 4, kernel_size: [3, 3], groups: 2, activation: 'hard_silu' }],
      ['Conv2D', { filters: 4, kernel_size: [2, 2], groups: 4, dilation_rate: [2, 2], activation: 'silu' }],
      ['LayerScale', { init_values: 0.5 }],
      ['LeakyReLU', { negative_slope: 0.1 }],
      ['GlobalAveragePooling2D', { keepdims: true }],
      [
        'Dense',
        { units: 2, activation: 'hard_sigmoid', activity_regularizer: { class_name: 'L2', config: { l2: 0.1 } } },
      ],
    ],
  ],
  [
    'channels-first layers and one-hot tokens',
    '3.4.1',
    words,
    [
      ['CategoryEncoding', { num_tokens: 5, output_mode: 'one_hot' }],
      ['MaxPooling1D', { pool_size: [2], data_format: 'channels_first' }],
      ['Conv1D', { filters: 3, kernel_size: [2], data_format: 'channels_first', activation: 'softmax', lora_rank: 1 }],
    ],
  ],
  [
    'sequence layers of Keras 2 that TF.js lacks',
    '2.15.0',
    sequences,
    [
      ['Conv1D', { filters: 3, kernel_size: [2], padding: 'causal', dilation_rate: [2] }],
      ['UpSampling1D', { size: 2 }],
      ['SeparableConv1D', { filters: 2, kernel_size: [3], kernel_initializer: 'zeros' }],
      ['Cropping1D', { cropping: [1, 2] }],
      ['LSTM', lstm({ kernel_regularizer: { class_name: 'L1', config: { l1: 0.1 } } })],
    ],
  ],
];

for (const [title, version, x, rows] of cases) {
  test(`TF.js predicts the same after a conversion of ${title}`, async () => {
    writeChain(version, x.shape.slice(1), rows);
    weft('convert', 'bare.json', 'source', '--initialize', '--weft-only');
    weft('convert', 'source', 'portable');
    await assertSameInTfjs('portable', 'source', x);
    if (version.startsWith('tfjs')) await assertSameInTfjs('source', 'source', x);
    else await assert.rejects(loadInTfjs('source'), /Unknown layer: WeftOnly>Sequential/);
  });
}

test('TF.js loads a model that weft trained, with its optimizer, and a quantized one', async () => {
  writeChain('tfjs-layers 4.22.0', images.shape.slice(1), convnet);
  writeFileSync(join(folder, 'x.json'), JSON.stringify(images.arraySync()));
  writeFileSync(join(folder, 'y.json'), '[[1, 0, 0], [0, 0, 1]]');
  const training = ['--loss', 'categorical_crossentropy', '--optimizer', 'adam', '--epochs', '3'];
  weft('train', 'bare.json', '--x', 'x.json', '--y', 'y.json', ...training, '--save', 'trained');
  await assertSameInTfjs('trained', 'trained', images);
  assert.equal((await loadInTfjs('trained')).optimizer.iterations, 3);
  weft('convert', 'trained', 'small', '--quantize', 'uint8');
  await assertSameInTfjs('small', 'small', images);
});

test('a conversion names the layer that has no TF.js form', () => {
  writeChain('2.15.0', [6, 4], [['GRU', { name: 'reader', units: 2, reset_after: true }]]);
  assert.throws(
    () => weft('convert', 'bare.json', 'refused', '--initialize'),
    /layer reader \(GRU\): TF.js lacks reset_after true/,
  );
});

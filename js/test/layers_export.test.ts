// Models that weft saves must load in official TF.js and predict the same there.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { assertSameAsWeft, folder, type LayerRow, savedFiles, weft, writeChain } from './exports';

const loadInTfjs = (name: string) => tf.loadLayersModel(savedFiles(name));

async function assertSameInTfjs(saved: string, source: string, x: tf.Tensor, tolerance?: number): Promise<void> {
  assertSameAsWeft((await loadInTfjs(saved)).predict(x) as tf.Tensor, source, x, tolerance);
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

test('TF.js can call a model that starts with CategoryEncoding', async () => {
  writeChain('3.15.0', [3], [['CategoryEncoding', { num_tokens: 5 }]], 'int32');
  weft('convert', 'bare.json', 'encoder');
  await assertSameInTfjs('encoder', 'bare.json', tf.tensor2d([[0, 4, 4]], [1, 3], 'int32'));
});

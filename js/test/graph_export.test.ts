// The graph models that `weft convert` writes must predict the same in official TF.js, at any free size.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { assertSameAsWeft, folder, type LayerRow, savedFiles, weft, writeChain } from './exports';

async function assertConverts(inputs: tf.Tensor[], ...flags: string[]): Promise<void> {
  weft('convert', 'bare.json', 'source', '--initialize', '--weft-only');
  const waits = weft('convert', 'source', 'graph', ...flags).includes('predictAsync');
  const model = await tf.loadGraphModel(savedFiles('graph'));
  for (const x of inputs) {
    const y = waits ? await model.predictAsync(x) : model.predict(x);
    assertSameAsWeft(y as tf.Tensor, 'source', x, 2e-5);
  }
}

const gru = { units: 3, reset_after: true, return_sequences: true };
const same = { filters: 4, kernel_size: 3, strides: 2, padding: 'same' };
const lstm = { class_name: 'LSTM', config: { name: 'reader', units: 2, return_sequences: true } };

const numeric: Record<string, [shape: (number | null)[], ...LayerRow[]]> = {
  'an unrolled GRU': [
    [6, 4],
    ['GRU', gru],
  ],
  'loops of any length': [[null, 4], ['Masking'], ['GRU', gru], ['Bidirectional', { layer: lstm }]],
  'convolutions of any image': [
    [null, null, 4],
    ['Conv2D', { ...same, groups: 2, activation: 'hard_silu' }],
    ['DepthwiseConv2D', { kernel_size: 2, dilation_rate: 2, padding: 'same', activation: 'selu' }],
    ['AveragePooling2D', { pool_size: 3, strides: 1, padding: 'same' }],
    ['Conv2DTranspose', { ...same, activation: 'gelu' }],
    ['UpSampling2D', { interpolation: 'bilinear' }],
    ['GroupNormalization', { groups: 2 }],
    ['Flatten'],
  ],
  'volumes with gaps between the windows': [
    [5, 6, 7, 2],
    ['Conv3DTranspose', same],
    ['MaxPooling3D', { pool_size: 2, strides: 3, padding: 'same' }],
  ],
};

for (const [title, [shape, ...rows]] of Object.entries(numeric)) {
  test(`TF.js runs ${title}`, async () => {
    writeChain('3.15.0', shape, rows);
    const input = (batch: number, free: number) =>
      tf.randomUniform([batch, ...shape.map((size, axis) => size ?? free + axis)], -1, 1, 'float32', batch);
    await assertConverts([input(1, 5), input(3, 8)]);
  });
}

const texts = tf.tensor([['The cat, the DOG'], [''], ["café  it's\tthe cat"]]);
const words = tf.tensor([
  ['cat', 'bird'],
  ['', 'the'],
]);
const integers = tf.tensor(
  [
    [12, -7, 0],
    [42, 2147483647, -305],
  ],
  undefined,
  'int32',
);
const vocabulary = ['cat', 'the', 'the cat', 'café'];

const tokens: [tf.Tensor, ...LayerRow][] = [
  [texts, 'TextVectorization', { vocabulary }],
  [texts, 'TextVectorization', { vocabulary, ngrams: 2, output_sequence_length: 6 }],
  [texts, 'TextVectorization', { vocabulary, output_mode: 'count' }],
  [words, 'StringLookup', { vocabulary, num_oov_indices: 3, mask_token: '' }],
  [words, 'Hashing', { num_bins: 7, output_mode: 'one_hot' }],
  [integers, 'IntegerLookup', { vocabulary: [42, 12], num_oov_indices: 3 }],
  [integers, 'Hashing', { num_bins: 1000 }],
];

for (const [x, ...row] of tokens) {
  test(`TF.js runs ${JSON.stringify(row)}`, async () => {
    writeChain('3.15.0', x.shape.slice(1), [row], x.dtype);
    await assertConverts([x, x.slice(1, 1).concat(x)]);
  });
}

test('a conversion says why the model has neither form', () => {
  writeChain('3.15.0', [1], [['Hashing', { name: 'mixer', num_bins: 7, salt: 3 }]], 'string');
  assert.throws(() => weft('convert', 'bare.json', 'refused'), /layer mixer \(Hashing\)[^]*no salted hash/);
});

test('TF.js runs a loop that depends on the data, and fills a list', async () => {
  const node = (name: string, op: string, input: string[], attr = {}) => ({ name, op, input, attr });
  const float = { type: 'DT_FLOAT' };
  const constant = (name: string, dtype: string, values: object) =>
    node(name, 'Const', [], { value: { tensor: { dtype, tensorShape: {}, ...values } } });
  const define = (name: string, nodeDef: object[], ret: Record<string, string>) => ({
    signature: {
      name,
      inputArg: [{ name: 'v' }, { name: 'list' }],
      outputArg: Object.keys(ret).map((key) => ({ name: key })),
    },
    nodeDef,
    ret,
  });
  const modelTopology = {
    node: [
      node('x', 'Placeholder', [], { dtype: float, shape: { shape: {} } }),
      constant('any', 'DT_INT32', { intVal: [-1] }),
      node('empty', 'EmptyTensorList', ['any', 'any'], { element_dtype: float }),
      node('loop', 'While', ['x', 'empty'], { cond: { func: { name: 'small' } }, body: { func: { name: 'grow' } } }),
      node('y', 'TensorListStack', ['loop:1', 'any'], { element_dtype: float }),
    ],
    library: {
      function: [
        define('small', [constant('top', 'DT_FLOAT', { floatVal: [99] }), node('less', 'Less', ['v', 'top'])], {
          a: 'less',
        }),
        define(
          'grow',
          [
            node('next', 'AddV2', ['v', 'v']),
            node('longer', 'TensorListPushBack', ['list', 'next'], { element_dtype: float }),
          ],
          { a: 'next', b: 'longer' },
        ),
      ],
    },
    versions: { producer: 27 },
  };
  writeFileSync(
    join(folder, 'loop.json'),
    JSON.stringify({ format: 'graph-model', modelTopology, weightsManifest: [] }),
  );
  weft('convert', 'loop.json', 'loop');
  const model = await tf.loadGraphModel(savedFiles('loop'));
  assert.deepEqual(((await model.predictAsync(tf.scalar(20))) as tf.Tensor).arraySync(), [40, 80, 160]);
});

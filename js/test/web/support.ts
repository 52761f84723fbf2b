// These tests run the built package, since its WebAssembly module and its workers exist only there.
import { join } from 'node:path';

export const root = join(__dirname, '../../..');
export const dist = join(root, 'dist');

/** A model as Keras 3 exports it, which TF.js cannot read: y = relu(x W + b). */
export const KERAS_3 = {
  json: JSON.stringify({
    format: 'layers-model',
    modelTopology: {
      keras_version: '3.8.0',
      backend: 'tensorflow',
      model_config: {
        class_name: 'Sequential',
        config: {
          name: 'sequential',
          layers: [
            { class_name: 'InputLayer', config: { batch_shape: [null, 2], dtype: 'float32', name: 'input_layer' } },
            { class_name: 'Dense', config: { name: 'dense', units: 2, activation: 'relu', use_bias: true } },
          ],
        },
      },
    },
    weightsManifest: [
      {
        paths: ['keras.bin'],
        weights: [
          { name: 'sequential/dense/kernel', shape: [2, 2], dtype: 'float32' },
          { name: 'sequential/dense/bias', shape: [2], dtype: 'float32' },
        ],
      },
    ],
  }),
  weights: new Uint8Array(Float32Array.of(1, -2, 3, -4, 0.5, 0.5).buffer),
  input: [[1, 2]],
  output: [[7.5, 0]],
};

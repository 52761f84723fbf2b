import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '../src';
import { assertClose, countKernels, onTfjs, random, scratchFolder, smallConvnet, valuesOf } from './support';

const x = random([5, 9, 9, 2]);

function warmUp(model: tf.LayersModel, input: tf.Tensor): void {
  for (let i = 0; i < 2; i++) tf.tidy(() => valuesOf(model.predict(input)));
}

test('predict becomes one plan, and keeps up with the weights', async (t) => {
  const model = smallConvnet();
  for (let change = 0; change < 2; change++) {
    const expected = await onTfjs(() => valuesOf(model.predict(x)));
    warmUp(model, x);
    assert.equal(await countKernels(t, () => assertClose(valuesOf(model.predict(x)), expected)), 0);
    assertClose(valuesOf(model.predict(x, { batchSize: 2 })), expected);
    model.setWeights(model.getWeights().map((weight, i) => random(weight.shape, i + 9).abs()));
    assert.notDeepEqual(valuesOf(model.predict(x)), expected);
  }
});

test('predict leaves only its result', () => {
  const model = smallConvnet();
  const before = tf.memory().numTensors;
  for (let i = 0; i < 4; i++) tf.dispose(model.predict(x, { batchSize: 3 }));
  assert.equal(tf.memory().numTensors, before);
});

test('a custom layer is called every time', () => {
  class Counter extends tf.layers.Layer {
    static readonly className = 'Counter';
    calls = 0;
    override call(inputs: tf.Tensor[]): tf.Tensor {
      return inputs[0].add(++this.calls);
    }
  }
  const model = tf.sequential({ layers: [new Counter({ inputShape: [1] })] });
  const results = [1, 2, 3, 4].map(() => valuesOf(model.predict(tf.zeros([1, 1])))[0]);
  assert.deepEqual(results, [1, 2, 3, 4]);
});

test('a stateful layer keeps its state', async () => {
  const run = () => {
    const kernelInitializer = tf.initializers.glorotUniform({ seed: 1 });
    const options = { batchInputShape: [1, 3, 2], units: 2, kernelInitializer, recurrentInitializer: 'ones' };
    const model = tf.sequential({ layers: [tf.layers.simpleRNN({ ...options, stateful: true })] });
    return [1, 2, 3, 4].flatMap(() => [...valuesOf(model.predict(random([1, 3, 2])))]);
  };
  assertClose(run(), await onTfjs(run));
});

test('a plan still refuses an id outside its embedding', () => {
  const model = tf.sequential({ layers: [tf.layers.embedding({ inputDim: 5, outputDim: 2, inputLength: 2 })] });
  warmUp(model, tf.tensor2d([[0, 4]]));
  assert.throws(() => valuesOf(model.predict(tf.tensor2d([[0, 5]]))), /index value 5 is not in \[0, 4\]/);
});

/** A Keras 3 export of a chain of layers on 4 features. */
async function keras3(layers: [string, object][], weights: tf.NamedTensorMap): Promise<tf.io.IOHandler> {
  const all: [string, object][] = [['InputLayer', { name: 'features', batch_shape: [null, 4] }], ...layers];
  const config = {
    name: 'chain',
    layers: all.map(([class_name, config]) => ({ module: 'keras.layers', class_name, config })),
  };
  const modelTopology = { keras_version: '3.9.0', model_config: { class_name: 'Sequential', config } };
  const { data, specs } = await tf.io.encodeWeights(weights);
  return tf.io.fromMemory({ modelTopology, weightSpecs: specs, weightData: data });
}

const features = random([6, 4], 3);
const kernel = random([4, 2], 4);
const dense = (activation: string): [string, object] => [
  'Dense',
  { name: 'dense', units: 2, use_bias: false, activation },
];

test('a Keras 3 export becomes the layers of TF.js', async () => {
  const model = await tf.loadLayersModel(await keras3([dense('tanh')], { 'chain/dense/kernel': kernel }));
  assert.equal(model.getLayer('dense').getClassName(), 'Dense');
  assertClose(valuesOf(model.predict(features)), valuesOf(features.matMul(kernel).tanh()));
});

test('a model with a layer that TF.js lacks predicts, trains and saves', async (t) => {
  const unit: [string, object] = ['UnitNormalization', { name: 'unit', axis: -1 }];
  const model = await tf.loadLayersModel(await keras3([dense('linear'), unit], { 'chain/dense/kernel': kernel }));
  const forward = (weights: tf.Tensor) => {
    const product = features.matMul(weights);
    return product.div(product.square().sum(-1, true).sqrt());
  };
  assertClose(valuesOf(model.predict(features)), valuesOf(forward(kernel)));

  const targets = random([6, 2], 5);
  model.compile({ optimizer: tf.train.sgd(0.1), loss: 'meanSquaredError' });
  await model.fit(features, targets, { verbose: 0, shuffle: false });
  const trained = kernel.sub(
    tf
      .grad((weights) => forward(weights).squaredDifference(targets).mean())(kernel)
      .mul(0.1),
  );
  assertClose(valuesOf(model.getWeights()[0]), valuesOf(trained));

  const url = `file://${scratchFolder(t)}`;
  await model.save(url, { includeOptimizer: true });
  const reloaded = await tf.loadLayersModel(`${url}/model.json`);
  assertClose(valuesOf(reloaded.predict(features)), valuesOf(forward(trained)));
  assert.equal(reloaded.optimizer.getClassName(), 'SGD');
});

test('a Keras 2 model resizes as Keras does', async () => {
  const config = { name: 'up', batch_input_shape: [null, 1, 2, 1], size: [1, 2], interpolation: 'bilinear' };
  const model_config = {
    class_name: 'Sequential',
    config: { name: 'chain', layers: [{ class_name: 'UpSampling2D', config }] },
  };
  const model = await tf.loadLayersModel(
    tf.io.fromMemory({ modelTopology: { keras_version: '2.15.0', model_config } }),
  );
  assertClose(valuesOf(model.predict(tf.tensor4d([0, 4], [1, 1, 2, 1]))), [0, 1, 3, 4]);
});

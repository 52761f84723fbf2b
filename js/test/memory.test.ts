import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '../src';
import { backend } from '../src/node/native_backend';
import { assertClose, random, scratchFolder, valuesOf } from './support';

const MB = 2 ** 20;

function stored(): number {
  backend.scheduler.settle();
  return backend.engineInfo().storedBytes;
}

/** Its weights take 2 MB. */
function wideModel(): tf.Sequential {
  const options = { units: 512, useBias: false, kernelInitializer: 'randomUniform' };
  return tf.sequential({ layers: [tf.layers.dense({ ...options, inputShape: [512] }), tf.layers.dense(options)] });
}

const predict = (model: tf.LayersModel, rows: number) => tf.tidy(() => valuesOf(model.predict(random([rows, 512]))));

test('a model holds its weights once for all batch sizes, and dispose gives them back', () => {
  const before = stored();
  const model = wideModel();
  const first = predict(model, 3);
  for (let rows = 1; rows <= 16; rows++) predict(model, rows);
  assert.ok(stored() - before < 2.2 * MB, `${stored() - before} bytes`);
  assertClose(predict(model, 3), first);
  model.dispose();
  assert.ok(stored() - before < 4096, `${stored() - before} bytes`);
});

test('a model whose weights are packed saves and loads unchanged', async (t) => {
  // Names that mean something in a URL.
  const folder = `file://${scratchFolder(t)}/a #1${process.platform === 'win32' ? '' : '?'} 100%`;
  const model = wideModel();
  const weights = model.getWeights().map((weight) => weight.dataSync().slice());
  for (let call = 0; call < 3; call++) predict(model, 2);
  await model.save(folder);
  const before = stored();
  const loaded = await tf.loadLayersModel(`${folder}/model.json`);
  assert.ok(stored() - before < 2.2 * MB, `${stored() - before} bytes`);
  assertClose(predict(loaded, 2), predict(model, 2));
  loaded.getWeights().forEach((weight, i) => assert.deepEqual(weight.dataSync(), weights[i]));
});

test('the budget bounds the caches, and tf.memory() says what the engine holds', (t) => {
  const { budgetBytes } = backend.engineInfo();
  t.after(() => backend.setMemoryBudget(budgetBytes));
  backend.setMemoryBudget(MB / 2);
  for (let rows = 1; rows <= 200; rows++) {
    tf.tidy(() => tf.ones([rows, 300]).softmax().sum().dataSync());
    assert.ok(backend.engineInfo().cacheBytes <= MB / 2);
  }
  backend.releaseIdleMemory();
  const info = backend.engineInfo();
  assert.equal(info.bytes, info.storedBytes + info.planBytes);
  assert.ok(Math.abs(Number(Reflect.get(tf.memory(), 'numBytesInEngine')) - info.bytes) < 4096);
  assert.throws(() => backend.setMemoryBudget(-1), /-1/);
});

test('work that nobody has read keeps only so many bytes alive', (t) => {
  const { budgetBytes } = backend.engineInfo();
  t.after(() => backend.setMemoryBudget(budgetBytes));
  backend.setMemoryBudget(16 * MB);
  const before = stored();
  const means: tf.Tensor[] = [];
  for (let i = 0; i < 60; i++) {
    means.push(tf.tidy(() => tf.tensor(new Float32Array(MB / 4).fill(i)).mean()));
    assert.ok(backend.engineInfo().storedBytes - before < 12 * MB, `after ${i}`);
  }
  means.forEach((mean, i) => assert.equal(mean.dataSync()[0], i));
});

test('a step that fails leaves the weights and the optimizer as they were', async () => {
  const train = async (withBadBatch: boolean) => {
    const seeded = tf.initializers.randomUniform({ seed: 1 });
    const encoder = tf.sequential({
      layers: [
        tf.layers.dense({ units: 8, inputShape: [8], kernelInitializer: 'identity' }),
        tf.layers.embedding({ inputDim: 20, outputDim: 6, embeddingsInitializer: seeded }),
        tf.layers.flatten(),
      ],
    });
    const head = tf.sequential({
      layers: [tf.layers.dense({ units: 4, inputShape: [48], kernelInitializer: seeded })],
    });
    head.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
    const step = async (id: number) => head.trainOnBatch(encoder.predict(tf.fill([16, 8], id)), tf.ones([16, 4]));
    for (let id = 0; id < 10; id++) {
      await step(id);
      if (withBadBatch) await assert.rejects(step(20), /20 is not in/);
    }
    return head.getWeights()[0].dataSync();
  };
  assertClose(await train(true), await train(false));
});

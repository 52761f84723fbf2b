import * as tf from '@tensorflow/tfjs';
import type { Epoch } from '../messages';
import { COLOURS, EPOCHS, type Point } from '../spirals';
import { isInterrupted, reply } from './current_call';

const BATCH_SIZE = 64;
const GRID = 64;
/** Training would otherwise be over before anyone could watch it. */
const LEAST_EPOCH_MS = 40;

async function predictRegions(model: tf.LayersModel): Promise<ImageData> {
  const image = tf.tidy(() => {
    const side = tf.linspace(-1, 1, GRID);
    const grid = tf.stack(tf.meshgrid(side, side), 2).reshape([-1, 2]);
    const shares = model.predict(grid, { batchSize: GRID * GRID }) as tf.Tensor;
    return shares.matMul(COLOURS.map((colour) => [...colour, 255]));
  });
  return new ImageData(Uint8ClampedArray.from(await image.data().finally(() => image.dispose())), GRID);
}

/** Reports each epoch. */
export async function train(points: Point[]): Promise<void> {
  const model = tf.sequential({
    layers: [
      tf.layers.dense({ inputShape: [2], units: 64, activation: 'relu' }),
      tf.layers.dense({ units: 64, activation: 'relu' }),
      tf.layers.dense({ units: COLOURS.length, activation: 'softmax' }),
    ],
  });
  const optimizer = tf.train.adam(0.008);
  model.compile({ optimizer, loss: 'sparseCategoricalCrossentropy' });
  const data = [tf.tensor(points.map(({ at }) => at)), tf.tensor(points.map(({ label }) => label))];
  let start = 0;
  const onEpochEnd = async (_: number, logs?: tf.Logs) => {
    const stepMs = (performance.now() - start) / (points.length / BATCH_SIZE);
    const progress: Epoch = { loss: logs?.loss ?? NaN, stepMs, regions: await predictRegions(model) };
    reply({ progress });
    await new Promise((resolve) => setTimeout(resolve, start + LEAST_EPOCH_MS - performance.now()));
    model.stopTraining = await isInterrupted();
  };
  const callbacks = { onEpochBegin: () => void (start = performance.now()), onEpochEnd };
  await model.fit(data[0], data[1], { epochs: EPOCHS, batchSize: BATCH_SIZE, callbacks }).finally(() => {
    model.dispose();
    optimizer.dispose();
    tf.dispose(data);
  });
}

import * as tf from '@tensorflow/tfjs';
import { byId, create, formatMs, runTask } from './page';

const COLOURS = [
  [15, 138, 128],
  [232, 106, 62],
  [104, 92, 204],
];
const POINTS = 384;
const BATCH_SIZE = 64;
const EPOCHS = 80;
const GRID = 64;
/** Of the chart, in the units of its view box. */
const PLOT = { left: 44, right: 588, top: 12, bottom: 262, highestPower: 0.3, lowestPower: -3 };

const points = Array.from({ length: POINTS }, (_, i) => {
  const [label, radius] = [i % COLOURS.length, 0.06 + (0.86 * i) / POINTS];
  const angle = (2 * Math.PI * label) / COLOURS.length + 6 * radius + 0.55 * (Math.random() - 0.5);
  return { label, at: [radius * Math.cos(angle), radius * Math.sin(angle)] };
});

function drawPoints(regions?: HTMLCanvasElement): void {
  const canvas = byId<HTMLCanvasElement>('regions');
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  context.reset();
  context.globalAlpha = 0.28;
  if (regions !== undefined) context.drawImage(regions, 0, 0, canvas.width, canvas.height);
  context.globalAlpha = 1;
  for (const {
    label,
    at: [x, y],
  } of points) {
    context.fillStyle = `rgb(${COLOURS[label]})`;
    context.beginPath();
    context.arc(((x + 1) * canvas.width) / 2, ((y + 1) * canvas.height) / 2, 4, 0, 2 * Math.PI);
    context.fill();
  }
}

async function drawPredictions(model: tf.LayersModel): Promise<void> {
  const image = tf.tidy(() => {
    const side = tf.linspace(-1, 1, GRID);
    const grid = tf.stack(tf.meshgrid(side, side), 2).reshape([-1, 2]);
    const shares = model.predict(grid, { batchSize: GRID * GRID }) as tf.Tensor;
    return shares.matMul(COLOURS).reshape([GRID, GRID, 3]).toInt() as tf.Tensor3D;
  });
  const regions = create('canvas');
  await tf.browser.toPixels(image, regions).finally(() => image.dispose());
  drawPoints(regions);
}

function drawCurve(losses: number[]): void {
  const { left, right, top, bottom, highestPower, lowestPower } = PLOT;
  const x = (epoch: number) => left + ((right - left) * epoch) / EPOCHS;
  const y = (loss: number) =>
    top + (bottom - top) * Math.min(1, (highestPower - Math.log10(loss)) / (highestPower - lowestPower));
  const levels = [1, 0.1, 0.01, 0.001].map(
    (loss) => `<line x1="${left}" x2="${right}" y1="${y(loss)}" y2="${y(loss)}"/>
      <text x="${left - 8}" y="${y(loss) + 4}" text-anchor="end">${loss}</text>`,
  );
  const epochs = [0, 20, 40, 60].map(
    (epoch) => `<text x="${x(epoch)}" y="${bottom + 22}" text-anchor="middle">${epoch}</text>`,
  );
  byId('curve').innerHTML = `${levels.join('')}${epochs.join('')}
    <text x="${right}" y="${bottom + 22}" text-anchor="end">epoch</text><text x="${right}" y="${top + 8}" text-anchor="end">loss</text>
    <polyline points="${losses.map((loss, epoch) => `${x(epoch + 1)},${y(loss)}`).join(' ')}"/>`;
}

async function train(report: (text: string) => void): Promise<void> {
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
  const losses: number[] = [];
  let start = 0;
  const onEpochEnd = async (epoch: number, logs?: tf.Logs) => {
    const stepMs = (performance.now() - start) / (POINTS / BATCH_SIZE);
    losses.push(logs?.loss ?? NaN);
    report(
      `Epoch ${epoch + 1} of ${EPOCHS}: loss ${losses[epoch].toFixed(4)}, ${formatMs(stepMs)} a step on ${tf.getBackend()}`,
    );
    drawCurve(losses);
    await drawPredictions(model);
    await tf.nextFrame();
  };
  const callbacks = { onEpochBegin: () => void (start = performance.now()), onEpochEnd };
  await model.fit(data[0], data[1], { epochs: EPOCHS, batchSize: BATCH_SIZE, callbacks }).finally(() => {
    model.dispose();
    optimizer.dispose();
    tf.dispose(data);
  });
}

export function setUpTrain(): void {
  drawPoints();
  drawCurve([]);
  byId('train-button').onclick = () => runTask(byId('train-status'), train);
}

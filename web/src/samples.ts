// What the page has before anything is dropped on it.
import * as tf from '@tensorflow/tfjs';

export function edgeFinder(): tf.LayersModel {
  const across = [-1, 0, 1, -2, 0, 2, -1, 0, 1];
  const down = [-1, -2, -1, 0, 0, 0, 1, 2, 1];
  const filters = across.flatMap((x, tap) => Array(3).fill([x, -x, down[tap], -down[tap]]).flat());
  const weights = [tf.tensor(filters, [3, 3, 3, 4]), tf.fill([1, 1, 4, 1], 0.4)];
  const model = tf.sequential({
    layers: [
      tf.layers.conv2d({ inputShape: [256, 256, 3], filters: 4, kernelSize: 3, activation: 'relu', useBias: false }),
      tf.layers.conv2d({ filters: 1, kernelSize: 1, activation: 'tanh', useBias: false }),
    ],
  });
  model.setWeights(weights);
  tf.dispose(weights);
  return model;
}

/** Its weights are random, which changes nothing about its speed. */
export function smallMobileNet(): tf.LayersModel {
  const common = { padding: 'same', activation: 'relu6' } as const;
  const blocks = [
    [32, 1],
    [64, 2],
    [64, 1],
    [128, 2],
    [128, 1],
    [256, 2],
    [256, 1],
    [256, 1],
    [512, 2],
  ];
  return tf.sequential({
    layers: [
      tf.layers.conv2d({ inputShape: [160, 160, 3], filters: 16, kernelSize: 3, strides: 2, ...common }),
      ...blocks.flatMap(([filters, strides]) => [
        tf.layers.depthwiseConv2d({ kernelSize: 3, strides, ...common }),
        tf.layers.conv2d({ filters, kernelSize: 1, ...common }),
      ]),
      tf.layers.globalAveragePooling2d({}),
      tf.layers.dense({ units: 100, activation: 'softmax' }),
    ],
  });
}

/** Threads that go over and under each other. */
export function drawWeave(canvas: HTMLCanvasElement): void {
  const [cells, size, gap] = [6, 80, 14];
  canvas.width = canvas.height = cells * size;
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  context.fillStyle = '#f3ead8';
  context.fillRect(0, 0, canvas.width, canvas.height);
  for (let row = 0; row < cells; row++) {
    for (let column = 0; column < cells; column++) {
      const [x, y] = [column * size, row * size];
      const level = (row + column) % 2 === 0;
      context.fillStyle = level ? `hsl(${170 + 7 * row} 65% 32%)` : `hsl(${8 + 6 * column} 78% 57%)`;
      context.beginPath();
      if (level) context.roundRect(x - gap / 2, y + gap, size + gap, size - 2 * gap, gap);
      else context.roundRect(x + gap, y - gap / 2, size - 2 * gap, size + gap, gap);
      context.fill();
    }
  }
}

import type { layers } from '@tensorflow/tfjs';

interface TrainingModel {
  batchSize: number;
  layers(make: typeof layers): layers.Layer[];
}

const classes = (make: typeof layers) => make.dense({ units: 10, activation: 'softmax' });

export const TRAINING_MODELS: Record<string, TrainingModel> = {
  mlp: {
    batchSize: 128,
    layers: (make) => [
      make.dense({ inputShape: [784], units: 512, activation: 'relu' }),
      make.dense({ units: 512, activation: 'relu' }),
      classes(make),
    ],
  },
  convnet: {
    batchSize: 64,
    layers: (make) => [
      make.conv2d({ inputShape: [28, 28, 1], filters: 32, kernelSize: 3, activation: 'relu' }),
      make.maxPooling2d({ poolSize: 2 }),
      make.conv2d({ filters: 64, kernelSize: 3, activation: 'relu' }),
      make.maxPooling2d({ poolSize: 2 }),
      make.flatten(),
      classes(make),
    ],
  },
  lstm: {
    batchSize: 64,
    layers: (make) => [
      make.lstm({
        inputShape: [28, 28],
        units: 128,
        recurrentActivation: 'sigmoid',
        recurrentInitializer: 'glorotUniform',
      }),
      classes(make),
    ],
  },
  tiny: {
    batchSize: 32,
    layers: (make) => [make.dense({ inputShape: [64], units: 64, activation: 'relu' }), classes(make)],
  },
};

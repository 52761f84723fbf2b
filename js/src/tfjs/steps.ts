// One batch of `predict`, `evaluate` or `fit`. TF.js runs the layers, and this says what the loss and the figures are.
import * as tf from '@tensorflow/tfjs';
import { isBuiltIn } from './classes';
import { countOwners, hasStateFor } from './optimizers';
import { override, standIn } from './patch';
import { collectingActivity } from './penalties';
import type { Purpose } from './snapshot';

type Tensor = tf.Tensor;
type Measure = (target: Tensor, output: Tensor) => Tensor;
/** Takes the inputs, and for a loss the targets and then the sample weights, of which any may be null. */
export type Step = (batch: Tensor[]) => Tensor[];
export type StepRunner = (model: tf.LayersModel, purpose: Purpose, batch: Tensor[], step: Step) => Tensor[];

/** The members of a compiled `LayersModel` that its steps read. */
export interface Compiled {
  inputs: tf.SymbolicTensor[];
  outputs: tf.SymbolicTensor[];
  outputNames: string[];
  layers: unknown[];
  lossFunctions: (Measure | undefined)[];
  /** One for each output. */
  lossWeights?: number[];
  /** With several outputs, their losses come first. */
  metricsTensors: [Measure, output: number][];
  collectedTrainableWeights: tf.LayerVariable[];
  optimizer: tf.Optimizer;
  testFunction: Step;
  calculateLosses(): tf.Scalar[];
  makeTrainFunction(): Step;
  makeTestFunction(): void;
  predictLoop(inputs: Tensor | Tensor[], batchSize?: number, verbose?: boolean): Tensor | Tensor[];
}

export const compiled = (model: object) => model as Compiled;

/** The roots of a snapshot. */
export function readBy(model: tf.LayersModel, purpose: Purpose): Record<string, unknown> {
  const { inputs, outputs } = model;
  if (purpose === 'predict') return { inputs, outputs };
  const { lossFunctions: loss, lossWeights, metricsTensors: metrics } = compiled(model);
  if (purpose === 'evaluate') return { inputs, outputs, loss, lossWeights, metrics };
  const { layers, calculateLosses, collectedTrainableWeights: weights, optimizer } = compiled(model);
  const owners = countOwners(optimizer);
  return { inputs, outputs, loss, lossWeights, metrics, layers, calculateLosses, weights, optimizer, owners };
}

/** Whether a training step would make no variable. */
export function isOptimizerReady(model: tf.LayersModel): boolean {
  const variables = compiled(model).collectedTrainableWeights.map((weight) => weight.read() as tf.Variable);
  return hasStateFor(model.optimizer, variables);
}

const { absoluteDifference, hingeLoss, meanSquaredError } = tf.losses;
const CORE_LOSSES = new Set<unknown>(Object.values(tf.losses));

/** Those of `tf.losses` give the mean of the batch, unless their last argument says otherwise. */
function lossOfEachSample(loss: Measure, target: Tensor, output: Tensor): Tensor {
  if (!CORE_LOSSES.has(loss)) return loss(target, output);
  const skipped = ([absoluteDifference, hingeLoss, meanSquaredError] as unknown[]).includes(loss) ? 1 : 2;
  return Reflect.apply(loss, undefined, [target, output, ...Array(skipped), tf.Reduction.NONE]);
}

function weighted(losses: Tensor, weights: Tensor, outputName: string): Tensor {
  const shape = losses.shape.map((_, axis) => weights.shape[axis] ?? 1);
  const fits = shape.every((size, axis) => size === losses.shape[axis] || (size === 1 && axis > 0));
  if (losses.rank === 0 || !fits || tf.util.sizeFromShape(shape) !== weights.size) {
    throw new Error(
      `The weights of '${outputName}' have shape [${weights.shape}], but its loss gives [${losses.shape}]. ` +
        'To be weighted, a loss must give a value for each sample.',
    );
  }
  return tf.mul(losses, tf.reshape(weights, shape));
}

/** TF.js's functions take only float targets. The program's own get them as they are. */
const targetFor = (measure: Measure, target: Tensor) =>
  isBuiltIn(measure) && target.dtype !== 'float32' ? tf.cast(target, 'float32') : target;

/** A scalar loss for each output, for TF.js to add up. Each also keeps the figures of its output. */
function objective(model: Compiled, sampleWeights: Tensor[], figures: Tensor[]): Measure[] {
  const { lossFunctions, lossWeights, metricsTensors, outputNames } = model;
  const lossesOf = (i: number, target: Tensor, output: Tensor) => {
    const loss = lossFunctions[i];
    if (loss == null) return tf.scalar(0);
    if (sampleWeights[i] == null) return loss(targetFor(loss, target), output);
    return weighted(lossOfEachSample(loss, targetFor(loss, target), output), sampleWeights[i], outputNames[i]);
  };
  return lossFunctions.map((_, i) => (given, output) => {
    // `fit` does this itself, and `fitDataset` would broadcast the targets against the outputs.
    const target = given.rank === 1 && output.rank === 2 ? tf.expandDims(given, 1) : given;
    const value = tf.mean(lossesOf(i, target, output));
    metricsTensors.forEach(([metric, of], k) => {
      if (of !== i) return;
      const isLoss = lossFunctions.length > 1 && k < lossFunctions.length;
      figures[k] = tf.keep(isLoss ? value.clone() : tf.mean(metric(targetFor(metric, target), output)));
    });
    return lossWeights === undefined ? value : tf.mul(value, lossWeights[i]);
  });
}

/** `totalOf` runs one of TF.js's steps on a stand-in for the model, which has only the losses. */
function figuresOf(
  model: Compiled,
  batch: Tensor[],
  totalOf: (reduced: Compiled, data: Tensor[], activity: readonly tf.Scalar[]) => Tensor,
): Tensor[] {
  const count = model.inputs.length + model.outputs.length;
  const figures: Tensor[] = [];
  try {
    return tf.tidy(() =>
      collectingActivity((activity) => {
        const reduced = standIn(model, {
          lossFunctions: objective(model, batch.slice(count), figures),
          metricsTensors: [],
          calculateLosses: () => [...model.calculateLosses(), ...activity],
        });
        return [totalOf(reduced, batch.slice(0, count), activity), ...figures.map((figure) => figure.clone())];
      }),
    );
  } finally {
    tf.dispose(figures);
  }
}

function applyConstraints({ collectedTrainableWeights }: Compiled): void {
  for (const weight of new Set(collectedTrainableWeights)) {
    const { constraint } = weight as unknown as { constraint: { apply(x: Tensor): Tensor } | null };
    if (constraint != null && weight.trainable) (weight.read() as tf.Variable).assign(constraint.apply(weight.read()));
  }
}

function inBatches(inputs: Tensor[], batchSize: number, predict: Step): Tensor[] {
  const samples = inputs[0].shape[0];
  if (samples <= batchSize) return predict(inputs);
  return tf.tidy(() => {
    const batches: Tensor[][] = [];
    for (let start = 0; start < samples; start += batchSize) {
      const size = Math.min(batchSize, samples - start);
      batches.push(tf.tidy(() => predict(inputs.map((input) => tf.slice(input, start, size)))));
    }
    return batches[0].map((_, output) => tf.concat(batches.map((batch) => batch[output])));
  });
}

/** Has `run` take each step of every model. */
export function correctSteps(run: StepRunner): void {
  const prototype = compiled(tf.LayersModel.prototype);
  const runner =
    (model: Compiled, purpose: Purpose, step: Step): Step =>
    (batch) =>
      run(model as unknown as tf.LayersModel, purpose, batch, step);

  override(prototype, 'predictLoop', function (loop, inputs, batchSize = 32, verbose = false) {
    const step: Step = (batch) => [loop.call(this, batch, batchSize, verbose)].flat();
    const outputs = inBatches(Array.isArray(inputs) ? inputs : [inputs], batchSize, runner(this, 'predict', step));
    return outputs.length === 1 ? outputs[0] : outputs;
  });
  override(prototype, 'makeTrainFunction', function (make) {
    return runner(this, 'train', (batch) =>
      figuresOf(this, batch, (reduced, data) => {
        const [total] = make.call(reduced)(data);
        applyConstraints(this);
        return total;
      }),
    );
  });
  override(prototype, 'makeTestFunction', function (make) {
    this.testFunction = runner(this, 'evaluate', (batch) =>
      figuresOf(this, batch, (reduced, data, activity) => {
        make.call(reduced);
        // It gives the running sums of the outputs' losses.
        const total = reduced.testFunction(data).at(-1) as Tensor;
        return tf.addN([total, ...activity]);
      }),
    );
  });
}

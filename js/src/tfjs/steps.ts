// One batch of `predict`, `evaluate` or `fit`. TF.js runs the layers, and this says what the loss and the figures are.
import * as tf from '@tensorflow/tfjs';
import { isBuiltIn } from './classes';
import { asList, oneOrAll } from './lists';
import { rememberingLogits } from './logits';
import { countOwners, hasStateFor } from './optimizers';
import { override, withOverrides } from './patch';
import { collectingActivity } from './penalties';
import type { Purpose } from './snapshot';
import { acceptTextInputs, holdsStrings, predictWhole, withDeclaredInputs } from './text_inputs';

type Tensor = tf.Tensor;
export type Measure = (target: Tensor, output: Tensor) => Tensor;
/** Takes the inputs, and for a loss the targets and then the sample weights, of which any may be null. */
export type BatchFunction = (batch: Tensor[]) => Tensor[];
export type BatchRunner = (model: tf.LayersModel, purpose: Purpose, batch: Tensor[], step: BatchFunction) => Tensor[];

export interface BatchMetrics {
  /** This batch's loss, which training minimizes, and then its metrics. */
  figures: Tensor[];
  /** What adds up over batches. */
  sums: Tensor[];
}

/** Takes the place of TF.js's losses, and of some of its metrics. */
export interface Objective {
  /** Where each of its figures stands among the model's. */
  readonly positions: number[];
  measureBatch(
    targets: Tensor[],
    outputs: Tensor[],
    sampleWeights: (Tensor | null)[],
    penalties: Tensor[],
  ): BatchMetrics;
  /** The figures of all the batches whose sums these are. */
  aggregate(sums: Tensor[]): Tensor[];
}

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
  metricsNames: string[];
  /** If there is an objective, a step gives its sums after the figures. */
  objective?: Objective;
  collectedTrainableWeights: tf.LayerVariable[];
  optimizer: tf.Optimizer;
  testFunction: BatchFunction;
  calculateLosses(): tf.Scalar[];
  makeTrainFunction(): BatchFunction;
  makeTestFunction(): void;
  predictLoop(inputs: Tensor | Tensor[], batchSize?: number, verbose?: boolean): Tensor | Tensor[];
}

export const compiled = (model: object) => model as Compiled;

/** The members of a model that a step reads, which are the roots of its snapshot. */
export function readBy(model: tf.LayersModel, purpose: Purpose): Record<string, unknown> {
  const { inputs, outputs } = model;
  if (purpose === 'predict') return { inputs, outputs };
  const {
    lossFunctions: loss,
    lossWeights,
    metricsTensors: metrics,
    objective,
    layers,
    calculateLosses,
  } = compiled(model);
  const measured = { inputs, outputs, loss, lossWeights, metrics, objective, calculateLosses };
  if (purpose === 'evaluate') return measured;
  const { collectedTrainableWeights: weights, optimizer } = compiled(model);
  return { ...measured, layers, weights, optimizer, owners: countOwners(optimizer) };
}

/** Whether a training step would make no variable. */
export function isOptimizerReady(model: tf.LayersModel): boolean {
  const variables = compiled(model).collectedTrainableWeights.map((weight) => weight.read() as tf.Variable);
  return hasStateFor(model.optimizer, variables);
}

const { absoluteDifference, hingeLoss, meanSquaredError } = tf.losses;
const CORE_LOSSES = new Set<unknown>(Object.values(tf.losses));

/** The functions of `tf.losses` give the mean of the batch, unless their last argument says otherwise. */
export function lossOfEachSample(loss: Measure, given: Tensor, output: Tensor): Tensor {
  const target = targetFor(loss, given);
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

/** Makes a column of a vector of targets, as `fit` does. `fitDataset` would broadcast it against the outputs. */
const asColumn = (target: Tensor, output: Tensor) =>
  target.rank === 1 && output.rank === 2 ? tf.expandDims(target, 1) : target;

/** A scalar loss for each output, for TF.js to add up. Each also keeps the figures of its output. */
function ownLosses(model: Compiled, sampleWeights: Tensor[], figures: Tensor[]): Measure[] {
  const { lossFunctions, lossWeights, metricsTensors, outputNames } = model;
  const lossesOf = (i: number, target: Tensor, output: Tensor) => {
    const loss = lossFunctions[i];
    if (loss == null) return tf.scalar(0);
    if (sampleWeights[i] == null) return loss(targetFor(loss, target), output);
    return weighted(lossOfEachSample(loss, target, output), sampleWeights[i], outputNames[i]);
  };
  return lossFunctions.map((_, i) => (given, output) => {
    const target = asColumn(given, output);
    const value = tf.mean(lossesOf(i, target, output));
    metricsTensors.forEach(([metric, of], k) => {
      if (of !== i) return;
      const isLoss = lossFunctions.length > 1 && k < lossFunctions.length;
      figures[k] = tf.keep(isLoss ? value.clone() : tf.mean(metric(targetFor(metric, target), output)));
    });
    return lossWeights === undefined ? value : tf.mul(value, lossWeights[i]);
  });
}

/** Like `ownLosses`, through an objective. TF.js shows it the outputs one by one, so the last gives the whole loss. */
function objectiveLosses(
  model: Compiled,
  objective: Objective,
  sampleWeights: Tensor[],
  figures: Tensor[],
  penalties: () => Tensor[],
): Measure[] {
  const [targets, outputs]: Tensor[][] = [[], []];
  return model.lossFunctions.map((_, i, { length }) => (given, output) => {
    [targets[i], outputs[i]] = [asColumn(given, output), output];
    if (i < length - 1) return tf.scalar(0);
    const metrics = objective.measureBatch(targets, outputs, sampleWeights, penalties());
    model.metricsTensors.forEach(([metric, of], k) => {
      const measured = metrics.figures[objective.positions.indexOf(k + 1)];
      figures[k] = tf.keep(measured?.clone() ?? tf.mean(metric(targetFor(metric, targets[of]), outputs[of])));
    });
    for (const sums of metrics.sums) figures.push(tf.keep(sums.clone()));
    return metrics.figures[0];
  });
}

/** `totalOf` runs one of TF.js's steps on a view of the model that has its losses and no metrics. */
function figuresOf(
  model: Compiled,
  batch: Tensor[],
  totalOf: (reduced: Compiled, data: Tensor[], activity: readonly tf.Scalar[]) => Tensor,
): Tensor[] {
  const count = model.inputs.length + model.outputs.length;
  const figures: Tensor[] = [];
  try {
    const { objective } = model;
    const step = (activity: readonly tf.Scalar[]) => {
      const [data, sampleWeights] = [batch.slice(0, count), batch.slice(count)];
      const penalties = () => [...model.calculateLosses(), ...activity];
      const reduced = withOverrides(model, {
        lossFunctions: objective
          ? objectiveLosses(model, objective, sampleWeights, figures, penalties)
          : ownLosses(model, sampleWeights, figures),
        metricsTensors: [],
        calculateLosses: objective ? () => [] : penalties,
      });
      return [totalOf(reduced, data, objective ? [] : activity), ...figures.map((figure) => figure.clone())];
    };
    return tf.tidy(() =>
      collectingActivity((activity) => (objective ? rememberingLogits(() => step(activity)) : step(activity))),
    );
  } finally {
    tf.dispose(figures);
  }
}

export interface Constrained {
  constraint: { apply(x: Tensor): Tensor } | null;
  /** The constraint of a weight of one of the engine's layers. */
  stepConstraint(x: Tensor): Tensor;
}

function applyConstraints({ collectedTrainableWeights }: Compiled): void {
  for (const weight of new Set(collectedTrainableWeights)) {
    const { constraint, stepConstraint } = weight as unknown as Constrained;
    const variable = weight.read() as tf.Variable;
    if (weight.trainable && (constraint ?? stepConstraint))
      variable.assign(constraint?.apply(variable) ?? stepConstraint(variable));
  }
}

function inBatches(inputs: Tensor[], batchSize: number, predict: BatchFunction): Tensor[] {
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
export function correctSteps(run: BatchRunner): void {
  const prototype = compiled(tf.LayersModel.prototype);
  const runner =
    (model: Compiled, purpose: Purpose, step: BatchFunction): BatchFunction =>
    (batch) =>
      withDeclaredInputs(model as unknown as tf.LayersModel, batch, (given) =>
        run(model as unknown as tf.LayersModel, purpose, given, step),
      );

  acceptTextInputs();
  override(prototype, 'predictLoop', function (loop, inputs, batchSize = 32, verbose = false) {
    const step: BatchFunction = (batch) =>
      batch.some(holdsStrings)
        ? predictWhole(this as unknown as tf.LayersModel, batch)
        : [loop.call(this, batch, batchSize, verbose)].flat();
    const outputs = inBatches(asList(inputs), batchSize, runner(this, 'predict', step));
    return oneOrAll(outputs);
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

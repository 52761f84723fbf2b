// The options of `fit` and `evaluate` that TF.js declares, and then refuses or ignores.
import * as tf from '@tensorflow/tfjs';
import { withMixedCallbacks } from './callbacks';
import { override } from './patch';

type Tensor = tf.Tensor;
type Data = Tensor | Tensor[] | Record<string, Tensor>;
/** One for each output. */
type Weights = (Tensor | null)[];
type Standardized = [inputs: Tensor[], targets: Tensor[], weights: Weights | null];

interface Fitting extends Pick<tf.LayersModel, 'outputNames' | 'fit' | 'fitDataset' | 'evaluate'> {
  standardizeUserData(x: Data, y: Data, sampleWeight?: Data, ...rest: unknown[]): Promise<Standardized>;
  testLoop(step: unknown, data: Weights, ...rest: unknown[]): tf.Scalar[];
}

/**
 * The sample weights of the evaluation in progress. With `validationSplit`, those of the training samples come first.
 */
const testWeights = new WeakMap<Fitting, Weights | undefined>();

function forEachOutput(given: Data | undefined, names: string[], inputs: Data): Weights | undefined {
  if (given == null) return undefined;
  const isShared = given instanceof tf.Tensor;
  const weights = isShared ? names.map(() => given) : Array.isArray(given) ? given : names.map((name) => given[name]);
  const isKnown = isShared || Array.isArray(given) || Object.keys(given).every((name) => names.includes(name));
  if (
    !isKnown ||
    weights.length !== names.length ||
    !weights.every((each) => each == null || each instanceof tf.Tensor)
  ) {
    throw new Error(`sampleWeight must be a tensor, or one for each of the outputs ${names}.`);
  }
  const samples = tf.tensor_util.getTensorsInContainer(inputs)[0]?.shape[0];
  const wrong = weights.find((each) => each != null && each.shape[0] !== samples);
  if (wrong) throw new Error(`sampleWeight has shape [${wrong.shape}], but there are ${samples} samples.`);
  return weights.map((each) => each ?? null);
}

/** Multiplies sample weights by class weights. It takes over `byClass`, and the caller owns the result. */
function combine(bySample: Tensor | null, byClass: Tensor | null | undefined): Tensor | null {
  if (bySample === null) return byClass ?? null;
  const shape = bySample.shape.map((size, axis) => (axis === 0 ? size : 1));
  const product = tf.tidy(() => tf.mul(tf.cast(bySample, 'float32'), byClass?.reshape(shape) ?? 1));
  byClass?.dispose();
  return product;
}

export function correctFitting(): void {
  const prototype = tf.LayersModel.prototype as unknown as Fitting;
  override(
    prototype,
    'standardizeUserData',
    async function (standardize, x, y, sampleWeight, ...rest): Promise<Standardized> {
      const bySample = forEachOutput(sampleWeight, this.outputNames, x);
      const [inputs, targets, byClass] = await standardize.call(this, x, y, undefined, ...rest);
      return [inputs, targets, bySample?.map((weights, i) => combine(weights, byClass?.[i])) ?? byClass];
    },
  );
  override(prototype, 'testLoop', function (loop, step, data, ...rest) {
    const last = (weights: Tensor | null) =>
      weights && tf.slice(weights, weights.shape[0] - (data[0] as Tensor).shape[0]);
    return tf.tidy(() => loop.call(this, step, [...data, ...(testWeights.get(this)?.map(last) ?? [])], ...rest));
  });
  override(prototype, 'evaluate', function (evaluate, x, y, options) {
    // A callback may evaluate in the middle of a fit.
    const outer = testWeights.get(this);
    testWeights.set(this, forEachOutput(options?.sampleWeight, this.outputNames, x));
    try {
      return evaluate.call(this, x, y, options);
    } finally {
      testWeights.set(this, outer);
    }
  });
  override(prototype, 'fit', async function (fit, x, y, given = {}) {
    const options = withMixedCallbacks(given);
    const [valX, valY, valWeights] = (options.validationData ?? []) as Tensor[];
    if (options.validationData?.length === 3) options.validationData = [valX, valY];
    const outer = testWeights.get(this);
    testWeights.set(this, forEachOutput(valX ? valWeights : options.sampleWeight, this.outputNames, valX ?? x));
    try {
      return await fit.call(this, x, y, options);
    } finally {
      testWeights.set(this, outer);
    }
  });
  override(prototype, 'fitDataset', function (fit, dataset, options) {
    return fit.call(this, dataset, options && withMixedCallbacks(options));
  });
}

// The settings of `compile`, and how they are saved and loaded.
import * as tf from '@tensorflow/tfjs';
import { markBuiltIn, workingModel } from './classes';
import { override, withOverrides } from './patch';
import { compiled } from './steps';

export type LossWeights = number[] | Record<string, number>;

declare module '@tensorflow/tfjs' {
  interface ModelCompileArgs {
    /** What each output's loss counts for in the total: in the order of the outputs, or by their names. */
    lossWeights?: LossWeights;
  }
}

type TrainingConfig = { loss_weights?: LossWeights | null };

interface Model extends Pick<tf.LayersModel, 'optimizer' | 'outputNames' | 'compile' | 'save' | 'dispose'> {
  isOptimizerOwned: boolean;
  getTrainingConfig(): TrainingConfig;
  loadTrainingConfig(config: TrainingConfig): void;
}

/** Optimizers that a model has made from a name or a file, and that the program has not passed on. */
const owned = new WeakSet<tf.Optimizer>();

/** Notes that the model's optimizer was made for it, and is to be disposed of with it. */
export function ownOptimizerOf({ optimizer }: { optimizer?: tf.Optimizer }): void {
  owned.add(optimizer as tf.Optimizer);
}

const working = (model: object) => compiled(workingModel(model as tf.LayersModel));

function lossWeightsOf(given: LossWeights | null | undefined, names: string[]): number[] | undefined {
  if (given == null) return undefined;
  const weights = Array.isArray(given) ? [...given] : names.map((name) => given[name] ?? 1);
  const isKnown =
    Array.isArray(given) || (typeof given === 'object' && Object.keys(given).every((name) => names.includes(name)));
  if (!isKnown || weights.length !== names.length || !weights.every(Number.isFinite)) {
    throw new Error(`lossWeights must be a number for each of the outputs ${names}, got ${JSON.stringify(given)}.`);
  }
  return weights;
}

/** TF.js saves any metric of `tf.metrics` under its name, and then knows only some of those names. */
function withAllMetrics(metrics: unknown): unknown {
  if (typeof metrics === 'string' && Object.hasOwn(tf.metrics, metrics)) {
    const metric = tf.metrics[metrics as 'recall'];
    return markBuiltIn({ [metrics]: (target: tf.Tensor, output: tf.Tensor) => metric(target, output) }[metrics]);
  }
  if (Array.isArray(metrics)) return metrics.map(withAllMetrics);
  if (typeof metrics !== 'object' || metrics === null) return metrics;
  return Object.fromEntries(Object.entries(metrics).map(([output, each]) => [output, withAllMetrics(each)]));
}

/** What TF.js has looked up by name is its own code. */
function markLookedUp(model: Model, { loss, metrics }: tf.ModelCompileArgs): void {
  const flatten = (choice: unknown): unknown[] =>
    typeof choice === 'object' ? Object.values(choice ?? {}).flatMap(flatten) : [choice];
  const given = new Set(flatten([loss, metrics]));
  const { lossFunctions, metricsTensors } = compiled(model);
  for (const measure of [...lossFunctions, ...metricsTensors.map(([metric]) => metric)]) {
    if (measure != null && !given.has(measure)) markBuiltIn(measure);
  }
}

function disposeReplacedOptimizers(prototype: Model): void {
  override(prototype, 'compile', function (compile, settings) {
    const before = this.optimizer;
    compile.call(this, settings);
    if (this.optimizer === before) return;
    if (typeof settings.optimizer === 'string') owned.add(this.optimizer);
    else owned.delete(this.optimizer);
    if (owned.delete(before)) before.dispose();
  });
}

export function correctCompiling(): void {
  const prototype = tf.LayersModel.prototype as unknown as Model;
  override(prototype, 'compile', function (compile, settings) {
    const lossWeights = lossWeightsOf(settings.lossWeights, this.outputNames);
    compile.call(this, { ...settings, metrics: withAllMetrics(settings.metrics) as string[] });
    compiled(this).lossWeights = lossWeights;
    markLookedUp(this, settings);
  });
  disposeReplacedOptimizers(prototype);
  disposeReplacedOptimizers(tf.Sequential.prototype as unknown as Model);

  override(prototype, 'getTrainingConfig', function (getConfig) {
    const { lossWeights } = working(this);
    return { ...getConfig.call(this), ...(lossWeights && { loss_weights: lossWeights }) };
  });
  override(prototype, 'loadTrainingConfig', function (load, { loss_weights, ...config }) {
    load.call(this, config);
    working(this).lossWeights = lossWeightsOf(loss_weights, this.outputNames);
    owned.add(this.optimizer);
  });
  override(prototype, 'dispose', function (dispose) {
    this.isOptimizerOwned ||= owned.has(this.optimizer);
    return dispose.call(this);
  });
  // An optimizer makes a new tensor for its count of steps, which `save` would leave behind.
  override(prototype, 'save', async function (save, target, config) {
    const { optimizer } = this;
    if (!config?.includeOptimizer || optimizer == null) return save.call(this, target, config);
    const weights = await optimizer.getWeights();
    try {
      const model = withOverrides(this, { optimizer: withOverrides(optimizer, { getWeights: async () => weights }) });
      return await save.call(model, target, config);
    } finally {
      if (weights[0]?.name === 'iter' && !(weights[0].tensor instanceof tf.Variable)) weights[0].tensor.dispose();
    }
  });
}

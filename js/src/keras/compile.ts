// `compile` for a model from Keras. What the program names, and what the file names, is computed by that Keras's rules.
import * as tf from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import { workingModel } from '../tfjs/classes';
import { ownOptimizerOf } from '../tfjs/compile';
import { override } from '../tfjs/patch';
import { afterChainIsBuilt } from '../tfjs/sequential';
import { compiled } from '../tfjs/steps';
import type { Config } from './description';
import { LOADED, loadedOf, type Loaded } from './loaded';
import { EngineObjective, placeholderFor } from './objective';
import { EngineOptimizer } from './optimizer';

interface FileSettings {
  losses: unknown[];
  metrics: { config: unknown; weighted: boolean }[][];
  names: string[];
  lossWeights: number[];
  skipsMaskedSteps: boolean;
  optimizer: Config | null;
}

type Settings = tf.ModelCompileArgs & { fromFile?: FileSettings };

interface Compiling extends Pick<tf.LayersModel, 'compile' | 'outputs' | 'weights'> {
  loss: unknown;
  metrics: unknown;
  optimizer?: tf.Optimizer;
  feedOutputShapes: unknown[];
  loadTrainingConfig(config: Config): void;
  standardizeUserDataXY(...given: unknown[]): unknown;
  fit(...given: unknown[]): Promise<unknown>;
  fitDataset(...given: unknown[]): Promise<unknown>;
}

/** The keys that TF.js gives these in the logs. */
const SHORT_NAMES: Record<string, string> = { accuracy: 'acc', crossentropy: 'ce' };

function withPlaceholders(choice: unknown): unknown {
  if (typeof choice === 'string') return placeholderFor(SHORT_NAMES[choice] ?? choice, { config: choice });
  if (Array.isArray(choice)) return choice.map(withPlaceholders);
  if (typeof choice !== 'object' || choice === null) return choice;
  return Object.fromEntries(Object.entries(choice).map(([output, each]) => [output, withPlaceholders(each)]));
}

function makeOptimizer(
  model: Pick<tf.LayersModel, 'weights'>,
  loaded: Loaded,
  config: unknown,
  saved?: unknown,
): EngineOptimizer {
  const weights = () => [
    ...new Set([...loaded.weights.filter((each) => model.weights.includes(each)), ...model.weights]),
  ];
  return new EngineOptimizer(loaded.source.backend, config, typeof config === 'string', weights, {
    config: saved,
    trained: loaded.trained,
  });
}

/** A model must still predict if its settings cannot be used, so that fault waits until it is to train. */
export function compileAsSaved(model: tf.LayersModel, config: Config): void {
  const loaded = loadedOf(model) as Loaded;
  const { backend, model: native } = loaded.source;
  let file: FileSettings | null;
  try {
    file = backend.ask('ReadTrainingSettings', { model: native, config: Bytes.json(config) });
  } catch (cause) {
    const reason = `The training settings of '${model.name}' cannot be used, so call compile: ${(cause as Error).message}`;
    loaded.trainingFault = new Error(reason, { cause });
    return;
  }
  if (!file?.optimizer) return;
  if (model instanceof tf.Sequential) model.build();
  const metrics = model.outputNames.map((name, i) => [
    name,
    file.metrics[i].map((choice) => placeholderFor('metric', choice)),
  ]);
  model.compile({
    optimizer: makeOptimizer(model, loaded, file.optimizer, config.optimizer_config),
    loss: file.losses.map((each) => placeholderFor('loss', { config: each })),
    metrics: Object.fromEntries(metrics),
    lossWeights: file.lossWeights.length > 0 ? file.lossWeights : undefined,
    fromFile: file,
  } as Settings);
  ownOptimizerOf(workingModel(model));
}

/** It wraps the `compile` of `correctCompiling`, and so must be called after that. */
export function compileByKerasRules(): void {
  const prototype = tf.LayersModel.prototype as unknown as Compiling;
  afterChainIsBuilt((chain, working) => loadedOf(chain) && Object.assign(working, { [LOADED]: loadedOf(chain) }));
  override(prototype, 'compile', function (compile, { fromFile, ...settings }: Settings) {
    const loaded = loadedOf(this);
    compiled(this).objective = undefined;
    const library = loaded?.source.description.library ?? 'tfjs';
    if (!loaded?.followsLibrary || (library === 'tfjs' && !fromFile)) return compile.call(this, settings);

    const { optimizer, loss, metrics } = settings;
    const isNamed = typeof optimizer === 'string';
    const engines = {
      optimizer: isNamed ? makeOptimizer(this, loaded, optimizer) : optimizer,
      loss: withPlaceholders(loss),
      metrics: withPlaceholders(metrics),
    };
    compile.call(this, { ...settings, ...engines } as Settings);
    if (isNamed) ownOptimizerOf(this);
    // The engine checks the targets, since their shapes depend on the losses.
    Object.assign(this, { loss, metrics, feedOutputShapes: this.outputs.map(() => null) });
    if (fromFile?.names.length === compiled(this).metricsNames.length) compiled(this).metricsNames = fromFile.names;
    compiled(this).objective = new EngineObjective(
      loaded.source.backend,
      compiled(this),
      library,
      fromFile?.skipsMaskedSteps ?? true,
    );
  });
  override(prototype, 'loadTrainingConfig', function (load, config) {
    const loaded = loadedOf(this);
    if (!loaded?.followsLibrary || loaded.source.description.library === 'tfjs') return load.call(this, config);
    compileAsSaved(this as unknown as tf.LayersModel, config);
  });
  for (const name of ['standardizeUserDataXY', 'fitDataset'] as const) {
    override(prototype as Record<typeof name, (...given: unknown[]) => unknown>, name, function (run, ...given) {
      const fault = (this as Compiling).optimizer ? undefined : loadedOf(this)?.trainingFault;
      if (fault) throw fault;
      return run.apply(this, given);
    });
  }
  for (const name of ['fit', 'fitDataset'] as const) {
    override(prototype, name, async function (fit, ...given) {
      const history = await fit.apply(this, given);
      // No `instanceof` here, since TF.js makes that true of any optimizer and any class of optimizer.
      (this.optimizer as Partial<EngineOptimizer> | undefined)?.assignAverages?.();
      return history;
    });
  }
}

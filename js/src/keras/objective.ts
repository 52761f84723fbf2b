// Keras's losses and metrics, as the engine computes them, for a model that TF.js trains.
import * as tf from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import { Bytes, type Inputs } from '../backend/calls';
import { withEngineGradient } from '../backend/pullback';
import type { NativeObject } from '../engine/native_object';
import { markBuiltIn } from '../tfjs/classes';
import { maskOf } from '../tfjs/layer_calls';
import { originOf } from '../tfjs/logits';
import { snakeCase } from '../tfjs/serialization';
import { lossOfEachSample, type Compiled, type Measure, type Objective, type BatchMetrics } from '../tfjs/steps';
import type { Config, Library } from './description';

/** How a file names a loss or a metric. Null for no loss. */
interface MeasureConfig {
  config: unknown;
  weighted?: boolean;
}

const choices = new WeakMap<object, MeasureConfig>();

/** Holds the place of a loss or a metric of the engine's in TF.js's lists. */
export function placeholderFor(name: string, choice: MeasureConfig): Measure {
  const measure = {
    [name]: (): never => {
      throw new Error(`Only the engine computes '${name}' for a model from Keras.`);
    },
  }[name];
  choices.set(measure, choice);
  return markBuiltIn(measure);
}

export class EngineObjective implements Objective {
  readonly positions: number[];
  readonly #backend: WeftBackend;
  readonly #objective: NativeObject;
  readonly #model: Compiled;
  readonly #skipsMaskedSteps: boolean;

  constructor(backend: WeftBackend, model: Compiled, library: Library, skipsMaskedSteps: boolean) {
    const { lossFunctions, metricsTensors, outputNames, lossWeights } = model;
    const first = lossFunctions.length > 1 ? lossFunctions.length : 0;
    const metrics = metricsTensors
      .slice(first)
      .flatMap(([metric, output]) => (choices.has(metric) ? [{ ...choices.get(metric), output }] : []));
    this.positions = [0, ...metricsTensors.flatMap(([metric], k) => (k < first || choices.has(metric) ? [k + 1] : []))];
    [this.#backend, this.#model, this.#skipsMaskedSteps] = [backend, model, skipsMaskedSteps];
    const loss = lossFunctions.map((each) => (each && choices.get(each)?.config) ?? null);
    this.#objective = backend.create('MakeObjective', {
      library,
      outputs: Bytes.json(outputNames),
      config: Bytes.json({ loss, loss_weights: lossWeights, skip_masked_steps: skipsMaskedSteps }),
      ownLosses: lossFunctions.flatMap((each, i) => (each && !choices.has(each) ? [i] : [])),
      metrics: Bytes.json(metrics),
    });
  }

  measureBatch(
    given: tf.Tensor[],
    outputs: tf.Tensor[],
    sampleWeights: (tf.Tensor | null)[],
    penalties: tf.Tensor[],
  ): BatchMetrics {
    const backend = this.#backend;
    const samples = outputs[0].shape[0] ?? 1;
    const origins = outputs.map(originOf);
    const masks = outputs.map(maskOf);
    const own = this.#model.lossFunctions.map((loss, i) =>
      loss && !choices.has(loss) ? lossOfEachSample(loss, given[i], outputs[i]) : undefined,
    );
    const isWeighted = sampleWeights.some(Boolean);
    const weights = isWeighted ? outputs.map((_, i) => sampleWeights[i] ?? tf.ones([samples])) : [];
    const attributes = {
      objective: this.#objective,
      masksAt: masks.flatMap((mask, i) => (mask ? [i] : [])),
      origins: Bytes.json(
        origins.map((origin) => (origin ? { activation: origin.activation, bare: origin.bare } : null)),
      ),
      ownLossesAt: own.flatMap((losses, i) => (losses ? [i] : [])),
      samples,
    };
    const sources = [
      ...outputs.map((output, i) => origins[i]?.logits ?? output),
      ...own.flatMap((each) => each ?? []),
      ...penalties,
    ];
    const results = withEngineGradient(sources, (all) => {
      const rest = [...all];
      const operands = {
        outputs: rest.splice(0, outputs.length),
        ownLosses: rest.splice(0, attributes.ownLossesAt.length),
        penalties: rest,
        masks: masks.filter(Boolean),
      };
      backend.scheduler.record(1);
      return backend.toTensors(
        backend.invoke('ComputeLossAndMetrics', attributes, { ...operands, targets: given, weights } as Inputs).tensors,
      );
    });
    return { figures: results.slice(0, this.positions.length), sums: results.slice(this.positions.length) };
  }

  aggregate(sums: tf.Tensor[]): tf.Tensor[] {
    this.#backend.scheduler.record(1);
    return this.#backend.toTensors(
      this.#backend.invoke('FinalizeMetrics', { objective: this.#objective }, { sums }).tensors,
    );
  }

  /** The settings, but for the optimizer, as the engine saves them. */
  getConfig(): Config {
    const { lossFunctions, metricsTensors, lossWeights, metricsNames, outputNames } = this.#model;
    if (lossFunctions.some((loss) => loss && !choices.has(loss)))
      throw new Error('Serialization of non-string loss is not supported.');
    const first = lossFunctions.length > 1 ? lossFunctions.length : 0;
    const listsOf = (weighted: boolean) =>
      outputNames.map((name, i) =>
        metricsTensors.flatMap(([metric, output], k) => {
          const own = {
            config: snakeCase(metricsNames[k + 1].slice(first > 0 ? name.length + 1 : 0)),
            weighted: false,
          };
          const choice = choices.get(metric) ?? own;
          return k >= first && output === i && Boolean(choice.weighted) === weighted ? [choice.config] : [];
        }),
      );
    return {
      loss: lossFunctions.map((loss) => (loss && choices.get(loss)?.config) ?? null),
      metrics: listsOf(false),
      weighted_metrics: listsOf(true),
      loss_weights: lossWeights,
      skip_masked_steps: this.#skipsMaskedSteps,
    };
  }
}

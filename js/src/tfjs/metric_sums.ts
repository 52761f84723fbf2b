// TF.js averages each figure over the batches. With an objective, figures such as AUC come from sums over them all.
import * as tf from '@tensorflow/tfjs';
import { asList, oneOrAll } from './lists';
import { override, withOverrides } from './patch';
import { compiled, type Compiled, type Objective, type BatchFunction } from './steps';

class MetricSums {
  private sums: tf.Tensor[] = [];

  constructor(private readonly objective: Objective) {}

  /** Takes the sums out of a step's results. */
  add(results: tf.Tensor[]): tf.Tensor[] {
    const batch = results.splice(-this.objective.positions.length);
    const before = this.sums;
    this.sums = batch.map((sums, i) => tf.keep(before.length > 0 ? tf.add(before[i], sums) : sums.clone()));
    tf.dispose([before, batch]);
    return results;
  }

  /** Replaces the averages. */
  correct(averages: tf.Tensor[]): tf.Tensor[] {
    if (this.sums.length === 0) return averages;
    this.objective.aggregate(this.sums).forEach((figure, i) => {
      const position = this.objective.positions[i];
      tf.dispose(averages[position]);
      averages[position] = figure;
    });
    return averages;
  }

  dispose(): void {
    tf.dispose(this.sums.splice(0));
  }
}

interface Evaluating extends Compiled {
  testLoop(step: BatchFunction, ...rest: unknown[]): tf.Tensor[];
  evaluateDataset(...given: unknown[]): Promise<tf.Tensor | tf.Tensor[]>;
  getDedupedMetricsNames(): string[];
}

/** Each model's sums for the epoch in progress. */
const epochs = new WeakMap<object, MetricSums>();

/** It joins every fit, after the callback that averages and before the program's. */
export class EpochMetrics extends tf.Callback {
  override async onEpochBegin(): Promise<void> {
    const { objective } = compiled(this.model);
    epochs.get(this.model)?.dispose();
    if (objective) epochs.set(this.model, new MetricSums(objective));
  }

  override async onEpochEnd(_epoch: number, logs: Record<string, unknown> = {}): Promise<void> {
    const totals = epochs.get(this.model);
    if (totals === undefined) return;
    const names = (this.model as unknown as Evaluating).getDedupedMetricsNames();
    totals
      .correct(names.map((name) => logs[name] as tf.Tensor))
      .forEach((figure, i) => figure && (logs[names[i]] = figure));
    totals.dispose();
    epochs.delete(this.model);
  }
}

/** It wraps the steps of `correctSteps`, and so must be called after that. */
export function sumMetricsOverBatches(): void {
  const prototype = tf.LayersModel.prototype as unknown as Evaluating;
  override(prototype, 'makeTrainFunction', function (make) {
    const step = make.call(this);
    const { objective } = this;
    if (!objective) return step;
    return (batch) => {
      const results = step(batch);
      return epochs.get(this)?.add(results) ?? (tf.dispose(results.splice(-objective.positions.length)), results);
    };
  });
  override(prototype, 'testLoop', function (loop, step, ...rest) {
    if (!this.objective) return loop.call(this, step, ...rest);
    const totals = new MetricSums(this.objective);
    try {
      return totals.correct(loop.call(this, (batch) => totals.add(step(batch)), ...rest));
    } finally {
      totals.dispose();
    }
  });
  override(prototype, 'evaluateDataset', async function (evaluate, ...given) {
    if (!this.objective) return evaluate.apply(this, given);
    const totals = new MetricSums(this.objective);
    this.makeTestFunction();
    const step = this.testFunction;
    const counting = withOverrides(this, {
      makeTestFunction() {},
      testFunction: (batch: tf.Tensor[]) => totals.add(step(batch)),
    });
    try {
      return oneOrAll(totals.correct(asList(await evaluate.apply(counting, given))));
    } finally {
      totals.dispose();
    }
  });
}

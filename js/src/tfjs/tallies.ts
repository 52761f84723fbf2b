// TF.js averages each figure over the batches. With an objective, figures such as AUC come from sums over them all.
import * as tf from '@tensorflow/tfjs';
import { override, standIn } from './patch';
import { compiled, type Compiled, type Objective, type Step } from './steps';

class Tally {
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
    this.objective.conclude(this.sums).forEach((figure, i) => {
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

interface Tallied extends Compiled {
  testLoop(step: Step, ...rest: unknown[]): tf.Tensor[];
  evaluateDataset(...given: unknown[]): Promise<tf.Tensor | tf.Tensor[]>;
  getDedupedMetricsNames(): string[];
}

/** Of the epoch in progress. */
const epochs = new WeakMap<object, Tally>();

/** It joins every fit, after the callback that averages and before the program's. */
export class EpochFigures extends tf.Callback {
  override async onEpochBegin(): Promise<void> {
    const { objective } = compiled(this.model);
    epochs.get(this.model)?.dispose();
    if (objective) epochs.set(this.model, new Tally(objective));
  }

  override async onEpochEnd(_epoch: number, logs: Record<string, unknown> = {}): Promise<void> {
    const tally = epochs.get(this.model);
    if (tally === undefined) return;
    const names = (this.model as unknown as Tallied).getDedupedMetricsNames();
    tally
      .correct(names.map((name) => logs[name] as tf.Tensor))
      .forEach((figure, i) => figure && (logs[names[i]] = figure));
    tally.dispose();
    epochs.delete(this.model);
  }
}

/** Comes after `correctSteps`. */
export function tallyFigures(): void {
  const prototype = tf.LayersModel.prototype as unknown as Tallied;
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
    const tally = new Tally(this.objective);
    try {
      return tally.correct(loop.call(this, (batch) => tally.add(step(batch)), ...rest));
    } finally {
      tally.dispose();
    }
  });
  override(prototype, 'evaluateDataset', async function (evaluate, ...given) {
    if (!this.objective) return evaluate.apply(this, given);
    const tally = new Tally(this.objective);
    this.makeTestFunction();
    const step = this.testFunction;
    const counting = standIn(this, {
      makeTestFunction() {},
      testFunction: (batch: tf.Tensor[]) => tally.add(step(batch)),
    });
    try {
      const figures = tally.correct([await evaluate.apply(counting, given)].flat());
      return figures.length === 1 ? figures[0] : figures;
    } finally {
      tally.dispose();
    }
  });
}

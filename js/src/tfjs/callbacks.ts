import * as tf from '@tensorflow/tfjs';

type Stopping = tf.EarlyStoppingCallbackArgs;

/** TF.js takes a list to be all of its first member's kind: objects of functions, or instances of its classes. */
export function withMixedCallbacks<T extends Pick<tf.ModelFitArgs, 'callbacks' | 'yieldEvery'>>(options: T): T {
  const { callbacks, yieldEvery } = options;
  if (!Array.isArray(callbacks)) return { ...options };
  const asInstance = (callback: object) =>
    'setParams' in callback ? callback : new tf.CustomCallback(callback, yieldEvery);
  return { ...options, callbacks: callbacks.map(asInstance) };
}

/** TF.js's, with `restoreBestWeights`. */
export class EarlyStopping extends tf.EarlyStopping {
  private readonly restoresBestWeights: boolean;
  private bestWeights: [tf.Variable, tf.Tensor][] = [];

  constructor(options?: Stopping) {
    super({ ...options, restoreBestWeights: false });
    this.restoresBestWeights = options?.restoreBestWeights ?? false;
  }

  override async onTrainBegin(logs?: tf.Logs): Promise<void> {
    this.forgetBestWeights();
    await super.onTrainBegin(logs);
  }

  override async onEpochEnd(epoch: number, logs?: tf.Logs): Promise<void> {
    const best = () => (this as unknown as { best: number }).best;
    const before = best();
    await super.onEpochEnd(epoch, logs);
    if (!this.restoresBestWeights || best() === before) return;
    this.forgetBestWeights();
    this.bestWeights = this.model.getWeights().map((weight) => [weight as tf.Variable, tf.keep(weight.clone())]);
  }

  override async onTrainEnd(logs?: tf.Logs): Promise<void> {
    await super.onTrainEnd(logs);
    for (const [variable, value] of this.bestWeights) variable.assign(value);
    this.forgetBestWeights();
  }

  private forgetBestWeights(): void {
    for (const [, value] of this.bestWeights.splice(0)) value.dispose();
  }
}

export function correctCallbacks(): void {
  tf.callbacks.earlyStopping = (options?: Stopping) => new EarlyStopping(options);
}

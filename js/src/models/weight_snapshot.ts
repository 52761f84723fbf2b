import type { Tensor } from '@tensorflow/tfjs-core';
import type { WeftBackend } from '../backend/backend';

/**
 * The values that a model's weights had when plans were made of them. Plans hold those, and so must go when they do.
 */
export class WeightSnapshot {
  private readonly ids: object[];
  private readonly watched;
  private current = true;

  constructor(
    private readonly backend: WeftBackend,
    weights: readonly Tensor[],
    private readonly onExpiry: () => void,
  ) {
    this.ids = weights.map((weight) => weight.dataId);
    this.watched = this.ids.map((id) => (backend.calls.dataOf(id).watchers ??= new Set()));
    for (const watchers of this.watched) watchers.add(this.expire);
  }

  /** Whether the weights are still the same. If not, the snapshot expires. */
  matches(backend: WeftBackend, weights: readonly Tensor[]): boolean {
    const { ids } = this;
    if (backend !== this.backend) this.expire();
    if (weights.length !== ids.length || weights.some((weight, i) => weight.dataId !== ids[i])) this.expire();
    return this.current;
  }

  readonly expire = (): void => {
    if (!this.current) return;
    this.current = false;
    for (const watchers of this.watched) watchers.delete(this.expire);
    this.onExpiry();
  };
}

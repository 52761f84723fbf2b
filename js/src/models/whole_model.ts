// What graph models and layers models share in running as one native plan.
import { engine, env, type Tensor } from '@tensorflow/tfjs-core';
import type { WeftBackend } from '../backend/backend';
import { activeBackend } from '../backend/register';

/** The back end, unless it is another, or a profile or a debug flag has to see each op. */
export function unobservedBackend(): WeftBackend | undefined {
  const observed = engine().state.profiling || env().getBool('DEBUG') || env().getBool('KEEP_INTERMEDIATE_TENSORS');
  return observed ? undefined : activeBackend();
}

/** The same, unless a tape has to see each op. */
export const wholeModelBackend = () => (engine().state.gradientDepth > 0 ? undefined : unobservedBackend());

export const oneOrAll = (tensors: Tensor[]) => (tensors.length === 1 ? tensors[0] : tensors);
export const asList = <T>(values: T | T[]) => (Array.isArray(values) ? values : [values]);

/** The values that a model's weights had when plans were made of them. Plans hold those, and so must go when they do. */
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

  /** Expires if it does not. */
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

/** Replaces a method for every instance, whichever import of TF.js made it. */
export function override<T extends object, K extends keyof T>(
  prototype: T,
  name: K,
  wrap: (original: T[K]) => T[K],
): void {
  prototype[name] = wrap(prototype[name]);
}

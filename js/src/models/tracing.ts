// Turns what JavaScript does to tensors into a function of the engine.
import { tidy, type Tensor } from '@tensorflow/tfjs-core';
import type { WeftBackend } from '../backend/backend';
import type { NativeObject } from '../engine/native_object';

/** Undefined if `body` reads a value. If something else is wrong, running it op by op says what. */
export function trace(
  backend: WeftBackend,
  inputs: Tensor[],
  body: (standIns: Tensor[]) => Tensor[],
): NativeObject | undefined {
  let traced;
  tidy(() => {
    backend.scheduler.record(0);
    try {
      traced = backend.calls.trace(inputs, (standIns) => body(backend.toTensors(standIns)));
    } catch {
      traced = undefined;
    }
  });
  return traced;
}

/** Sets of input shapes for which one model keeps a plan. */
const MAX_PLANS = 16;

export class PlansByShape<Plan extends { release(): void }> {
  /** Least recently used first. */
  private readonly entries = new Map<string, { sightings: number; plan?: Plan }>();

  /** Undefined until inputs like these have come `patience` times before. */
  find(inputs: readonly (Tensor | null)[], patience: number, make: () => Plan | undefined): Plan | undefined {
    const key = inputs.map((input) => input && input.dtype + input.shape.join()).join(';');
    const entry = this.entries.get(key) ?? { sightings: 0 };
    if (entry.sightings++ >= patience) entry.plan ??= make();
    this.entries.delete(key);
    this.entries.set(key, entry);
    if (this.entries.size > MAX_PLANS) {
      const [[oldestKey, oldest]] = this.entries;
      oldest.plan?.release();
      this.entries.delete(oldestKey);
    }
    return entry.plan;
  }

  clear(): void {
    this.entries.forEach(({ plan }) => plan?.release());
    this.entries.clear();
  }
}

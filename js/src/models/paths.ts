// Which way each model last ran, and why.
import { LayersModel, type GraphModel } from '@tensorflow/tfjs';
import { activeBackend } from '../backend/active';
import { workingModel } from '../tfjs/classes';
import { gradientDepth, isObserved } from '../tfjs/engine';
import type { Purpose } from '../tfjs/snapshot';

export interface Path {
  /** "plan" is one call of the engine. With "ops", TF.js records each op, and the engine fuses those. */
  path: 'plan' | 'ops';
  /** Why it was "ops". */
  reason?: string;
}

export type Paths = Partial<Record<Purpose, Path>>;

/** On the model, so that every copy of this package finds it. */
const REASONS = Symbol.for('weft.paths');
type Explained = { [REASONS]?: Partial<Record<Purpose, string>> };

export function notePath(model: object, purpose: Purpose, reason: string | undefined): void {
  ((model as Explained)[REASONS] ??= {})[purpose] = reason;
}

/** How the model took its last step of prediction, of evaluation and of training. */
export function explain(model: LayersModel | GraphModel): Paths {
  const reasons = ((model instanceof LayersModel ? workingModel(model) : model) as Explained)[REASONS] ?? {};
  return Object.fromEntries(
    Object.entries(reasons).map(([purpose, reason]) => [purpose, reason ? { path: 'ops', reason } : { path: 'plan' }]),
  );
}

/** What keeps any model from running as one plan now. */
export function generalObstacle(): string | undefined {
  if (activeBackend() === undefined) return 'another back end is in use';
  if (isObserved()) return 'a profile or debug mode has to see each op';
  return gradientDepth() > 0 ? 'a gradient is being taken' : undefined;
}

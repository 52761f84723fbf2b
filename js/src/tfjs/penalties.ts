// What regularizers add to the loss. TF.js refuses those of activities, and forgets those of recurrent layers.
import { dispose, div, keep, layers, LayersModel, Tensor, tidy, type Scalar } from '@tensorflow/tfjs';
import { innerLayers, isBuiltIn, markBuiltIn, withInnerLayers, type Layer } from './classes';
import { override } from './patch';

interface Regularized {
  activityRegularizer: { apply(x: Tensor): Scalar } | null;
  losses: object[];
  apply(...given: unknown[]): unknown;
  addWeight(...given: unknown[]): unknown;
}

/** Set while a loss is being computed. */
let activityPenalties: Scalar[] | undefined;

/** `body` gets a list, to which each layer that it applies adds the penalty on its output. */
export function collectingActivity<T>(body: (penalties: readonly Scalar[]) => T): T {
  const outer = activityPenalties;
  const penalties = (activityPenalties = []);
  try {
    return body(penalties);
  } finally {
    activityPenalties = outer;
    dispose(penalties);
  }
}

export const isCollectingActivity = () => activityPenalties !== undefined;

export function addActivityPenalty(penalty: Tensor): void {
  activityPenalties?.push(keep(penalty.clone() as Scalar));
}

/** Each layer counts once, however often it is applied. */
function weightPenalties(this: LayersModel): Scalar[] {
  const inner = new Set(innerLayers(this).flatMap(withInnerLayers));
  // A model or a wrapper would give those of its layers again.
  const counts = (layer: Layer) =>
    !(layer instanceof LayersModel || ('layer' in layer && isBuiltIn(layer.constructor)));
  return tidy(() => [...inner].filter(counts).flatMap((layer) => layer.calculateLosses()));
}

export function correctPenalties(): void {
  const prototype = layers.Layer.prototype as unknown as Regularized;
  override(prototype, 'apply', function (apply, ...given) {
    const regularizer = this.activityRegularizer;
    if (regularizer == null) return apply.apply(this, given);
    let outputs;
    try {
      this.activityRegularizer = null;
      outputs = apply.apply(this, given);
    } finally {
      this.activityRegularizer = regularizer;
    }
    for (const output of [outputs].flat()) {
      if (!(output instanceof Tensor)) continue;
      activityPenalties?.push(keep(tidy(() => div<Scalar>(regularizer.apply(output), output.shape[0]))));
    }
    return outputs;
  });
  // The loss that this adds is a closure, which would hide its regularizer from a snapshot.
  override(prototype, 'addWeight', function (addWeight, ...given) {
    const weight = addWeight.apply(this, given);
    const [regularizer, loss] = [given[4], this.losses?.at(-1)];
    if (regularizer != null && loss !== undefined) Object.assign(markBuiltIn(loss), { regularizer });
    return weight;
  });
  LayersModel.prototype.calculateLosses = weightPenalties;
}

// Keras's cross-entropies start from the logits behind a softmax or a sigmoid, which TF.js forgets.
import { dispose, keep, util, type Tensor } from '@tensorflow/tfjs';
import { prototypeOf } from './classes';
import { override } from './patch';

export interface LogitsOrigin {
  logits: Tensor;
  activation: 'softmax' | 'sigmoid';
  /** True for a plain TensorFlow op. A loss then takes the logits only if it belongs to this activation. */
  bare: boolean;
}

/** By the data of the probabilities, which their clones share. Set while a loss is being computed. */
let origins: Map<object, LogitsOrigin> | undefined;

export function noteOrigin(probabilities: Tensor, origin: LogitsOrigin): void {
  if (!origins?.has(probabilities.dataId))
    origins?.set(probabilities.dataId, { ...origin, logits: keep(origin.logits.clone()) });
}

export function originOf(probabilities: Tensor): LogitsOrigin | undefined {
  const origin = origins?.get(probabilities.dataId);
  return origin && util.arraysEqual(origin.logits.shape, probabilities.shape) ? origin : undefined;
}

export function rememberingLogits<T>(body: () => T): T {
  const outer = origins;
  const own = (origins = new Map<object, LogitsOrigin>());
  try {
    return body();
  } finally {
    origins = outer;
    dispose([...own.values()].map(({ logits }) => logits));
  }
}

export function watchActivations(): void {
  for (const activation of ['softmax', 'sigmoid'] as const) {
    override(prototypeOf<{ apply(x: Tensor, axis?: number): Tensor }>(activation), 'apply', function (apply, ...given) {
      const probabilities = apply.apply(this, given);
      if ((given[1] ?? -1) === -1) noteOrigin(probabilities, { logits: given[0], activation, bare: false });
      return probabilities;
    });
  }
}

// Dropout's masks, drawn by the engine. TF.js draws them in JavaScript, which is slow and cannot be part of a plan.
import { add, div, floor, mul, tensor1d, tidy, type Tensor } from '@tensorflow/tfjs';
import { activeBackend, weftBackend } from '../backend/active';
import { drawMasksWith, type Dropout } from '../tfjs/dropout_masks';

const KEY_WORDS = 4;
/** Leaves room in an int32 for the number of a stream. */
const KEY_WORD_LIMIT = 2 ** 30;

/** Set while a training step is traced. */
let traced: { key: Tensor; masks: number } | undefined;

/**
 * It calls `Math.random` once for each mask, as TF.js does. So a program that seeds that gets the same numbers from it.
 */
export function randomKey(masks: number): Tensor {
  const words = new Int32Array(KEY_WORDS);
  for (let i = 0; i < masks; i++) words[i % KEY_WORDS] ^= Math.random() * KEY_WORD_LIMIT;
  return tensor1d(words, 'int32');
}

const dropout: Dropout = (x, rate, shape = x.shape) =>
  tidy(() => {
    const backend = weftBackend();
    const [key, stream] = traced ? [traced.key, traced.masks++] : [randomKey(1), 0];
    const [uniform] = backend.toTensors(backend.invoke('DrawUniform', { shape, stream }, { key }).tensors);
    // Rounding can take the sum up to 2, so the mask is capped at 1.
    return mul(x, div(floor(add(uniform, 1 - rate)).minimum(1), 1 - rate));
  });

/** While `body` runs, masks are functions of `key`. Gives their number. */
export function withMasksFrom(key: Tensor | undefined, body: () => void): number {
  const outer = traced;
  const own = (traced = key && { key, masks: 0 });
  try {
    body();
    return own?.masks ?? 0;
  } finally {
    traced = outer;
  }
}

export const drawDropoutNatively = () => drawMasksWith(() => activeBackend() && dropout);

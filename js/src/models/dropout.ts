// Dropout's masks, drawn by the engine. TF.js draws them in JavaScript, which is slow and cannot be part of a plan.
import { add, div, floor, mul, tensor1d, tidy, type Tensor } from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import { activeBackend } from '../backend/register';
import { registeredClass, type Layer } from './pure_layers';
import { asList, override } from './whole_model';

interface DropoutLayer {
  rate: number;
  seed?: number;
  getNoiseShape(input: Tensor): number[] | undefined;
  invokeCallHook(inputs: Tensor | Tensor[], options: object): void;
  call(this: DropoutLayer, inputs: Tensor | Tensor[], options: { training?: boolean }): Tensor | Tensor[];
}

/** The member through which a recurrent cell takes its masks. */
type Cell = Layer & { dropoutFunc?: (ones: Tensor, rate: number) => Tensor };

const KEY_WORDS = 4;
/** Leaves room in an int32 for the number of a stream. */
const KEY_WORD_LIMIT = 2 ** 30;

/** Set while a training step is traced. */
let traced: { key: Tensor; streams: number } | undefined;

/** From `Math.random`, like TF.js's seeds, so a program that replaces that still repeats exactly. */
export function randomKey(): Tensor {
  return tensor1d(
    Int32Array.from({ length: KEY_WORDS }, () => Math.random() * KEY_WORD_LIMIT),
    'int32',
  );
}

function dropout(backend: WeftBackend, x: Tensor, rate: number, shape = x.shape): Tensor {
  return tidy(() => {
    const { key, stream } = traced ? { key: traced.key, stream: traced.streams++ } : { key: randomKey(), stream: 0 };
    const [uniform] = backend.toTensors(backend.invoke('DrawUniform', { shape, stream }, { key }).tensors);
    // Rounding can take the sum to 2, hence the minimum.
    return mul(x, div(floor(add(uniform, 1 - rate)).minimum(1), 1 - rate));
  });
}

export const hasOwnMasks = (layer: Cell) => layer.dropoutFunc != null;

/** While `body` runs, the masks of these layers are functions of `key`. */
export function withMasksFrom<T>(backend: WeftBackend, key: Tensor, layers: Cell[], body: () => T): T {
  const cells = layers.filter((layer) => 'dropoutFunc' in layer);
  for (const cell of cells) cell.dropoutFunc = (ones, rate) => dropout(backend, ones, rate);
  traced = { key, streams: 0 };
  try {
    return body();
  } finally {
    traced = undefined;
    for (const cell of cells) cell.dropoutFunc = undefined;
  }
}

export function drawDropoutNatively(): void {
  override(
    registeredClass('Dropout').prototype as DropoutLayer,
    'call',
    (inJavaScript) =>
      function (inputs, options) {
        const backend = activeBackend();
        const [x, ...others] = asList(inputs);
        // A seed stands for TF.js's own mask.
        const drops = options.training && this.rate > 0 && this.rate < 1 && !this.seed;
        if (!backend || !drops || x?.dtype !== 'float32' || others.length > 0) {
          return inJavaScript.call(this, inputs, options);
        }
        this.invokeCallHook(inputs, options);
        const shape = this.getNoiseShape(x)?.map((size, axis) => size ?? x.shape[axis]);
        return dropout(backend, x, this.rate, shape);
      },
  );
}

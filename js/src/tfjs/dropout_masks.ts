// Where TF.js's layers draw their dropout masks.
import type { Tensor } from '@tensorflow/tfjs';
import { prototypeOf, withInnerLayers, type Layer } from './classes';
import { override } from './patch';

export type Dropout = (x: Tensor, rate: number, shape?: number[]) => Tensor;

interface DropoutLayer {
  rate: number;
  seed?: number;
  getNoiseShape(input: Tensor): number[] | undefined;
  invokeCallHook(inputs: Tensor | Tensor[], options: object): void;
  call(inputs: Tensor | Tensor[], options: { training?: boolean }): Tensor | Tensor[];
}

/** The member through which a recurrent cell takes its masks. */
type Cell = Layer & { dropoutFunc?: Dropout };

/** `choose` gives undefined to leave a mask to TF.js. */
export function drawMasksWith(choose: () => Dropout | undefined): void {
  override(prototypeOf<DropoutLayer>('Dropout'), 'call', function (inJavaScript, inputs, options) {
    const [x, ...others] = [inputs].flat();
    // A layer with a seed is left to TF.js, so that the seed gives the mask that it gives there.
    const drops = options.training && this.rate > 0 && this.rate < 1 && this.seed == null;
    const dropout = drops && x?.dtype === 'float32' && others.length === 0 && choose();
    if (!dropout) return inJavaScript.call(this, inputs, options);
    this.invokeCallHook(inputs, options);
    return dropout(
      x,
      this.rate,
      this.getNoiseShape(x)?.map((size, axis) => size ?? x.shape[axis]),
    );
  });
  override(prototypeOf('RNN'), 'call', function (call, inputs, options) {
    const dropout = options?.training ? choose() : undefined;
    const takesMasks = (layer: Cell) => Object.hasOwn(layer, 'dropoutFunc') && layer.dropoutFunc === undefined;
    const cells: Cell[] = dropout ? withInnerLayers(this).filter(takesMasks) : [];
    for (const cell of cells) cell.dropoutFunc = dropout;
    try {
      return call.call(this, inputs, options);
    } finally {
      for (const cell of cells) cell.dropoutFunc = undefined;
    }
  });
}

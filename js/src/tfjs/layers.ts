// Options that TF.js's layers take, and then ignore, refuse or leave out of what they save.
import { expandDims, pad, reshape, slice, tidy, type LayerVariable, type Shape, type Tensor } from '@tensorflow/tfjs';
import { prototypeOf, type Layer } from './classes';
import { override, withOverrides } from './patch';

type Call = (inputs: Tensor | Tensor[], options: { training?: boolean }) => Tensor | Tensor[];

interface Convolution {
  kernelSize: number[];
  dilationRate: number[];
  padding: string;
  dataFormat: string;
  kernel?: LayerVariable;
  depthwiseKernel?: LayerVariable;
  depthMultiplier?: number;
  depthwiseConstraint?: Layer;
  call: Call;
  computeOutputShape(shape: Shape): Shape;
  getConfig(): Record<string, unknown>;
}

const isDilated = ({ dilationRate }: Convolution) => dilationRate.some((rate) => rate !== 1);

const padAxis = (x: Tensor, axis: number, amounts: [number, number]) =>
  pad(
    x,
    x.shape.map((_, i) => (i === axis ? amounts : [0, 0])),
  );

/** The same layer without a dilation, whose kernel has zeros between its taps. */
function undilated(layer: Convolution): Convolution {
  if (!isDilated(layer)) return layer;
  const { dilationRate } = layer;
  const kernelSize = layer.kernelSize.map((size, axis) => (size - 1) * dilationRate[axis] + 1);
  const spread = (kernel: Tensor, rate: number, axis: number) => {
    const padded = padAxis(expandDims(kernel, axis + 1), axis + 1, [0, rate - 1]);
    const resized = (size: number) => kernel.shape.map((old, i) => (i === axis ? size : old));
    return slice(reshape(padded, resized(-1)), 0, resized(kernelSize[axis]));
  };
  const kernel = { read: () => dilationRate.reduce(spread, (layer.kernel ?? layer.depthwiseKernel)?.read() as Tensor) };
  return withOverrides(layer, { kernelSize, kernel, depthwiseKernel: kernel });
}

function extendConfig(className: string, more: (layer: Convolution) => object): void {
  override(prototypeOf<Convolution>(className), 'getConfig', function (getConfig) {
    return { ...getConfig.call(this), ...more(this) };
  });
}

function obeyDilation(className: string): void {
  const prototype = prototypeOf<Convolution>(className);
  override(prototype, 'call', function (call, inputs, options) {
    return call.call(undilated(this), inputs, options);
  });
  override(prototype, 'computeOutputShape', function (compute, shape) {
    return compute.call(undilated(this), shape);
  });
  extendConfig(className, (layer) => (isDilated(layer) ? { dilationRate: layer.dilationRate } : {}));
}

function padCausally(): void {
  const prototype = prototypeOf<Convolution>('Conv1D');
  override(prototype, 'call', function (call, inputs, options) {
    if (this.padding !== 'causal' || this.dataFormat !== 'channelsLast') return call.call(this, inputs, options);
    const reach = (this.kernelSize[0] - 1) * this.dilationRate[0];
    return tidy(() =>
      call.call(withOverrides(this, { padding: 'valid' }), padAxis([inputs].flat()[0], 1, [reach, 0]), options),
    );
  });
  override(prototype, 'computeOutputShape', function (compute, shape) {
    return compute.call(this.padding === 'causal' ? withOverrides(this, { padding: 'same' }) : this, shape);
  });
}

function trainWithoutScaleOrCenter(): void {
  const none = { read: () => null };
  type Normalization = { gamma?: object; beta?: object; call: Call };
  override(prototypeOf<Normalization>('BatchNormalization'), 'call', function (call, inputs, options) {
    const { gamma = none, beta = none } = this;
    return call.call(gamma === none || beta === none ? withOverrides(this, { gamma, beta }) : this, inputs, options);
  });
}

export function correctLayers(): void {
  ['Conv2DTranspose', 'Conv3DTranspose', 'DepthwiseConv2D'].forEach(obeyDilation);
  padCausally();
  trainWithoutScaleOrCenter();
  extendConfig('SeparableConv2D', ({ depthMultiplier }) => ({ depthMultiplier }));
  // TF.js saves the regularizer in the constraint's place.
  extendConfig('DepthwiseConv2D', ({ depthwiseConstraint: rule }) => ({
    depthwiseConstraint: rule ? { className: rule.getClassName(), config: rule.getConfig() } : null,
  }));
}

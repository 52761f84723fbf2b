// The gradient of each kernel, from the engine's rules. On any other back end, TF.js's own stay in force.
import { cast, clone, getGradient, registerGradient, type GradConfig, type Tensor } from '@tensorflow/tfjs-core';
import { ALL_INPUTS, type Row } from '../engine/table';
import { correctCustomGradients } from '../tfjs/custom_gradients';
import { isTapeOn } from '../tfjs/engine';
import { afterStockGradients, allGradients } from '../tfjs/registries';
import { activeBackend, weftBackend } from './active';
import { isAbsent, rowAttributes } from './kernels';
import { asGradient, differentiatedGradient, withEngineDerivative } from './pullback';

const OWN_GRADIENT = Symbol.for('weft.gradient');
/** Inputs that are positions, bits or truths. Any other int32 or bool input has the gradient that a float would. */
const DISCRETE =
  /^(Bitwise|Logical|All |Any |String|Sparse[FR]|BroadcastArgs)|Bincount x| .*([iI]ndices|Ids|Ind|Lower|Upper|condition)$/;

/** Those that were registered when this package was loaded are taken to be TF.js's. */
let stock = allGradients();

/** TF.js's tape cannot hold an input that is a list of tensors, or a canvas. */
const isTaped = ({ isKernel, name, inputs }: Row) => isKernel && inputs.length > 0 && !/^(Ragged|Draw)/.test(name);

export const hasEngineGradient = (row: Row, config: GradConfig | undefined) =>
  !isTaped(row) || (config !== undefined && OWN_GRADIENT in config);

function gradientsOf(row: Row, keys: readonly string[], given: Tensor[], attributes: object, dys: Tensor[]): Tensor[] {
  const backend = weftBackend();
  const pull = (tensors: Tensor[], gradients: Tensor[]) => {
    const inputs: Record<string, Tensor> = {};
    keys.forEach((key, i) => (inputs[key] = tensors[i]));
    backend.scheduler.record(1);
    return backend.toTensors(backend.calls.run(row, inputs, attributes, gradients).tensors.map(asGradient));
  };
  if (!isTapeOn()) return pull(given, dys);
  return withEngineDerivative([...given, ...dys], (all) => pull(all, all.slice(given.length)));
}

function engineGradient(row: Row): GradConfig['gradFunc'] {
  const isList = row.inputs[0] === ALL_INPUTS;
  return (dy, saved, given) => {
    const attributes = rowAttributes(row.name, given);
    // Such a cast is a view, which may be of a complex gradient.
    if (row.name === 'Cast' && saved[0].dtype === given.dtype) return { x: () => clone(dy as Tensor) };
    const dys = Array.isArray(dy) ? dy : [dy];
    const isPresent = (_: unknown, i: number) => isList || !isAbsent(saved[i], i);
    const keys = isList ? Object.keys(saved) : row.inputs.filter(isPresent);
    const inputs = saved.filter(isPresent);
    const found = gradientsOf(row, keys, inputs, attributes, dys);
    const isWhole = ({ dtype }: Tensor, i: number) =>
      (dtype === 'int32' || dtype === 'bool') && !DISCRETE.test(`${row.name} ${keys[i]}`);
    const asFloats = () => {
      const floats = inputs.map((input, i) => (isWhole(input, i) ? cast(input, 'float32') : input));
      // That is what `div` does with two integers.
      const kernel = row.name === 'FloorDiv' ? (weftBackend().table.get('RealDiv') as Row) : row;
      return gradientsOf(kernel, keys, floats, attributes, dys);
    };
    const thunks: Record<string, () => Tensor> = {};
    keys.forEach((key, i) => (thunks[key] = () => (isWhole(inputs[i], i) ? asFloats() : found)[i]));
    return thunks;
  };
}

function gradientConfig(row: Row, theirs: Partial<GradConfig> = {}): GradConfig {
  const ours: Partial<GradConfig> = { gradFunc: engineGradient(row) };
  if (row.inputs[0] === ALL_INPUTS) ours.saveAllInputs = true;
  else ours.inputsToSave = [...row.inputs];

  // TF.js reads these when it runs the kernel, and so with the back end that runs it.
  const config = Object.defineProperty({ kernelName: row.name }, OWN_GRADIENT, { value: true }) as GradConfig;
  for (const field of ['gradFunc', 'inputsToSave', 'outputsToSave', 'saveAllInputs'] as const) {
    Object.defineProperty(config, field, {
      enumerable: true,
      get: () => (activeBackend() ? ours : theirs)[field],
      set: (value) => registerGradient({ ...config, ...theirs, [field]: value }),
    });
  }
  return config;
}

export function registerGradients(table: ReadonlyMap<string, Row>): void {
  const replaceStock = () => {
    for (const row of table.values()) {
      const registered = getGradient(row.name);
      const isStock = registered === stock.get(row.name);
      if (isStock && !hasEngineGradient(row, registered)) registerGradient(gradientConfig(row, registered));
    }
  };
  replaceStock();
  afterStockGradients((again) => {
    stock = again;
    replaceStock();
  });
  registerGradient(differentiatedGradient);
  correctCustomGradients(() => activeBackend() !== undefined);
}

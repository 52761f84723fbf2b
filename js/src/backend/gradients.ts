// The gradient of each kernel, from the engine's rules. On any other back end, TF.js's own stay in force.
import { cast, getGradient, registerGradient, type GradConfig, type Tensor } from '@tensorflow/tfjs-core';
import { ALL_INPUTS, type Row } from '../engine/table';
import { correctCustomGradients } from '../tfjs/custom_gradients';
import { afterStockGradients, allGradients } from '../tfjs/registries';
import { neededInputs, replaceBackwardPass } from '../tfjs/tape';
import { activeBackend, weftBackend } from './active';
import { isAbsent, rowAttributes } from './kernels';
import { differentiatedGradient, withEngineGradient } from './pullback';

const OWN_GRADIENT = Symbol.for('weft.gradient');
/** Inputs that are positions, bits or truths. Any other int32 or bool input has the gradient that a float would. */
const DISCRETE =
  /^(Bitwise|Logical|All |Any |String|Sparse[FR]|BroadcastArgs)|Bincount x| .*([iI]ndices|Ids|Ind|Lower|Upper|condition)$/;

/** TF.js's own gradients. Whatever was registered when this package loaded is taken to be one. */
let stock = allGradients();

/** TF.js's tape cannot hold an input that is a list of tensors, or a canvas. */
const isTaped = ({ isKernel, name, inputs }: Row) => isKernel && inputs.length > 0 && !/^(Ragged|Draw)/.test(name);

export const hasEngineGradient = (row: Row, config: GradConfig | undefined) =>
  !isTaped(row) || (config !== undefined && OWN_GRADIENT in config);

function engineGradient(row: Row): GradConfig['gradFunc'] {
  const isList = row.inputs[0] === ALL_INPUTS;
  const isWhole = (key: string, { dtype }: Tensor) =>
    (dtype === 'int32' || dtype === 'bool') && !DISCRETE.test(`${row.name} ${key}`);

  return (dy, saved, attributes) => {
    const backend = weftBackend();
    const isPresent = (_: unknown, i: number) => isList || !isAbsent(saved[i], i);
    const keys = isList ? Object.keys(saved) : row.inputs.filter(isPresent);
    const needed = neededInputs() ?? keys;
    const wanted = needed.map((key) => (isList ? Number(key) : keys.indexOf(key)));
    let [kernel, given, settings] = [row, saved.filter(isPresent), rowAttributes(row.name, attributes)];
    if (wanted.some((i) => isWhole(keys[i], given[i]))) {
      given = given.map((input, i) => (isWhole(keys[i], input) ? cast(input, 'float32') : input));
      // `div` runs FloorDiv on two integers, and its gradient is that of the real division.
      if (row.name === 'FloorDiv') kernel = backend.table.get('RealDiv') as Row;
      if (row.name === 'Cast') settings = { dtype: 'float32' };
    }
    const found = withEngineGradient(given.concat(dy), (all) => {
      const inputs: Record<string, Tensor> = {};
      keys.forEach((key, i) => (inputs[key] = all[i]));
      backend.scheduler.record(1);
      const dys = all.slice(keys.length);
      return backend.toTensors(backend.calls.run(kernel, inputs, settings, dys, wanted).tensors);
    });
    const thunks: Record<string, () => Tensor> = {};
    needed.forEach((key, i) => (thunks[key] = () => found[i]));
    return thunks;
  };
}

function gradientConfig(row: Row, theirs: Partial<GradConfig> = {}): GradConfig {
  const ours: Partial<GradConfig> = { gradFunc: engineGradient(row) };
  if (row.inputs[0] === ALL_INPUTS) ours.saveAllInputs = true;
  else ours.inputsToSave = [...row.inputs];

  // Getters, since TF.js reads these fields as it runs the kernel, when the back end that runs it is known.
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
  const isWeft = () => activeBackend() !== undefined;
  correctCustomGradients(isWeft);
  replaceBackwardPass(isWeft);
}

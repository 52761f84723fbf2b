// Which compiled models of TF.js take a training step that can be traced: one with no JavaScript of the user's in it.
import { losses, metrics, type LayersModel, type serialization } from '@tensorflow/tfjs';
import { hasOwnMasks } from './dropout';
import { isOneOf, isPure, type Layer } from './pure_layers';

const OPTIMIZERS = new Set(['Adadelta', 'Adagrad', 'Adam', 'Adamax', 'Momentum', 'RMSProp', 'SGD']);
const OPTIMIZER_METHODS = ['minimize', 'computeGradients', 'applyGradients'];
const WEIGHT_RULES = new Set(['L1L2', 'MaxNorm', 'MinMaxNorm', 'NonNeg', 'UnitNorm']);
/** These draw their noise in JavaScript. */
const NOISY_LAYERS = new Set(['AlphaDropout', 'GaussianDropout', 'GaussianNoise']);
const FUNCTIONS = new Set<unknown>([...Object.values(losses), ...Object.values(metrics)]);

/** A loss or metric, or a list or map of them. */
function isBuiltIn(choice: unknown): boolean {
  return typeof choice === 'function'
    ? FUNCTIONS.has(choice)
    : typeof choice !== 'object' || Object.values(choice ?? {}).every(isBuiltIn);
}

function trainsPurely(layer: Layer): boolean {
  const rules = Object.entries(layer).filter(([name, rule]) => /(Regularizer|Constraint)$/.test(name) && rule != null);
  // Each regularizer adds one loss, so any other came from `addLoss`.
  const regularizers = rules.filter(([name]) => name.endsWith('Regularizer')).length;
  return (
    isPure(layer) &&
    !NOISY_LAYERS.has(layer.getClassName()) &&
    !hasOwnMasks(layer) &&
    rules.every(([, rule]) => isOneOf(WEIGHT_RULES, rule as serialization.Serializable)) &&
    layer.losses.length <= regularizers
  );
}

export function hasPureStep(model: LayersModel, layers: Layer[]): boolean {
  const { optimizer } = model;
  return (
    isOneOf(OPTIMIZERS, optimizer) &&
    !OPTIMIZER_METHODS.some((name) => Object.hasOwn(optimizer, name)) &&
    isBuiltIn([model.loss, model.metrics]) &&
    layers.every(trainsPurely)
  );
}

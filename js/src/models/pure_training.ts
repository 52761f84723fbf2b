// Which compiled models of TF.js take a training step that can be traced: one with no JavaScript of the user's in it.
import { losses, metrics, type LayersModel, type serialization, type Tensor } from '@tensorflow/tfjs';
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

/** An input of the model, and the number of ids that an embedding of it has. */
export type IdLimit = [input: number, ids: number];

export function idLimitsOf(model: LayersModel, layers: Layer[]): IdLimit[] {
  return layers
    .filter((layer) => layer.getClassName() === 'Embedding')
    .flatMap((layer) => {
      const sources = layer.inboundNodes.flatMap((node) => node.inputTensors);
      const [ids] = layer.weights[0].shape as number[];
      return (sources.length > 0 ? sources : [undefined]).map((source): IdLimit => {
        return [model.inputs.findIndex((input) => input === source), ids];
      });
    });
}

/** A plan would meet a bad id only after the weights had taken its results, so such a batch must not reach one. */
export function idsFit(limits: IdLimit[], batch: Tensor[]): boolean {
  return limits.every(([input, ids]) => (batch[input].dataSync() as Float32Array).every((id) => id >= 0 && id < ids));
}

export function hasPureStep(model: LayersModel, layers: Layer[]): boolean {
  const { optimizer } = model;
  return (
    isOneOf(OPTIMIZERS, optimizer) &&
    !OPTIMIZER_METHODS.some((name) => Object.hasOwn(optimizer, name)) &&
    isBuiltIn([model.loss, model.metrics]) &&
    layers.every(trainsPurely) &&
    idLimitsOf(model, layers).every(([input]) => input >= 0)
  );
}

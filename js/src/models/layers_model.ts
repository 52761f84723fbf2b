// Runs `predict` of TF.js's `LayersModel` as one native plan, which is traced from the model's own JavaScript.
import {
  concat,
  LayersModel,
  serialization,
  slice,
  tidy,
  type layers,
  type LayerVariable,
  type Tensor,
} from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import type { NativeObject } from '../engine/native_object';
import { asList, oneOrAll, override, WeightSnapshot, wholeModelBackend } from './whole_model';

/** TF.js's classes that, outside training, are pure functions of their inputs and weights. */
const PURE_LAYERS = new Set(
  `Activation Add AlphaDropout Average AveragePooling1D AveragePooling2D AveragePooling3D BatchNormalization
   Bidirectional CenterCrop Concatenate Conv1D Conv2D Conv2DTranspose Conv3D Conv3DTranspose ConvLSTM2D ConvLSTM2DCell
   Cropping2D Dense DepthwiseConv2D Dot Dropout ELU Embedding Flatten Functional GRU GRUCell GaussianDropout
   GaussianNoise GlobalAveragePooling1D GlobalAveragePooling2D GlobalMaxPooling1D GlobalMaxPooling2D InputLayer LSTM
   LSTMCell LayerNormalization LeakyReLU Masking MaxPooling1D MaxPooling2D MaxPooling3D Maximum Minimum Model Multiply
   PReLU Permute RNN ReLU RepeatVector Rescaling Reshape Resizing SeparableConv2D Sequential SimpleRNN SimpleRNNCell
   Softmax SpatialDropout1D StackedRNNCells ThresholdedReLU TimeDistributed UpSampling2D ZeroPadding2D`.split(/\s+/),
);
/** Sets of input shapes for which one model keeps a plan. */
const MAX_PLANS = 16;

type Layer = layers.Layer;
/** The members through which TF.js's layers hold others, and the one that `setCallHook` sets. */
type LayerInternals = Partial<Record<'layer' | 'cell' | 'forwardLayer' | 'backwardLayer', Layer>> &
  Partial<Record<'layers' | 'cells', Layer[]>> & { _callHook?: unknown };

function withInnerLayers(outer: Layer): Layer[] {
  const { layer, cell, forwardLayer, backwardLayer, layers = [], cells = [] } = outer as unknown as LayerInternals;
  const inner = [layer, cell, forwardLayer, backwardLayer, ...layers, ...cells];
  return [outer, ...inner.flatMap((each) => (each == null ? [] : withInnerLayers(each)))];
}

function isPure(layer: Layer): boolean {
  const name = layer.getClassName();
  const registered = serialization.SerializationMap.getMap().classNameMap[name]?.[0];
  const patched = Object.hasOwn(layer, 'call') || Object.hasOwn(layer, 'apply');
  const stateful = !(layer instanceof LayersModel) && layer.stateful;
  return PURE_LAYERS.has(name) && layer.constructor === registered && !patched && !stateful;
}

type Predict = (inputs: Tensor[]) => Tensor[];

/** The plans of one model. Shapes get one when they come a second time with the same weights. */
class Plans {
  private readonly layers: LayerInternals[];
  private readonly variables: LayerVariable[];
  private traceable: boolean;
  private weights: WeightSnapshot | undefined;
  /** Least recently used first. Null for shapes that have come once. */
  private readonly byShapes = new Map<string, NativeObject | null>();

  constructor(model: LayersModel) {
    const layers = withInnerLayers(model);
    this.layers = layers as unknown as LayerInternals[];
    this.traceable = layers.every(isPure);
    this.variables = [...new Set(layers.flatMap((layer) => layer.weights))];
  }

  get usable(): boolean {
    return this.traceable && this.layers.every((layer) => layer._callHook == null);
  }

  run(backend: WeftBackend, inputs: Tensor[], opByOp: Predict): Tensor[] {
    const weights = this.variables.map((variable) => variable.read());
    if (!this.weights?.matches(weights)) this.weights = new WeightSnapshot(backend, weights, () => this.clear());
    const key = inputs.map(({ dtype, shape }) => dtype + shape.join()).join();
    let plan = this.byShapes.get(key);
    if (plan === null) plan = this.trace(backend, inputs, opByOp);
    this.remember(key, plan ?? null);
    if (plan === undefined) return opByOp(inputs);
    try {
      return backend.invokeModel('CallFunction', { function: plan }, { inputs });
    } catch {
      // A change of device or settings has outdated the plan.
      this.clear();
      return opByOp(inputs);
    }
  }

  private trace(backend: WeftBackend, inputs: Tensor[], opByOp: Predict): NativeObject | undefined {
    if (!this.traceable) return undefined;
    let plan;
    tidy(() => {
      backend.scheduler.record(0);
      try {
        plan = backend.calls.trace(inputs, (standIns) => opByOp(backend.toTensors(standIns)));
      } catch {
        // Some layer reads a value. If something else is wrong, running op by op says what.
        this.traceable = false;
      }
    });
    return plan;
  }

  private remember(key: string, plan: NativeObject | null): void {
    this.byShapes.delete(key);
    this.byShapes.set(key, plan);
    if (this.byShapes.size <= MAX_PLANS) return;
    const [[oldestKey, oldest]] = this.byShapes;
    oldest?.release();
    this.byShapes.delete(oldestKey);
  }

  private clear(): void {
    this.byShapes.forEach((plan) => plan?.release());
    this.byShapes.clear();
  }
}

const plansByModel = new WeakMap<LayersModel, Plans>();

function plansOf(model: LayersModel): Plans {
  let plans = plansByModel.get(model);
  if (plans === undefined) plansByModel.set(model, (plans = new Plans(model)));
  return plans;
}

function inBatches(inputs: Tensor[], batchSize: number, predict: Predict): Tensor[] {
  const samples = inputs[0].shape[0];
  if (samples <= batchSize) return predict(inputs);
  return tidy(() => {
    const batches: Tensor[][] = [];
    for (let start = 0; start < samples; start += batchSize) {
      const size = Math.min(batchSize, samples - start);
      batches.push(tidy(() => predict(inputs.map((input) => slice(input, start, size)))));
    }
    return batches[0].map((_, output) => concat(batches.map((batch) => batch[output])));
  });
}

/** What `predict` and `predictOnBatch` call once they have checked their arguments. */
interface Predictor {
  predictLoop(this: LayersModel, inputs: Tensor | Tensor[], batchSize?: number, verbose?: boolean): Tensor | Tensor[];
}

export function runLayersModelsNatively(): void {
  override(
    LayersModel.prototype as unknown as Predictor,
    'predictLoop',
    (opByOp) =>
      function (inputs, batchSize = 32, verbose = false) {
        const backend = wholeModelBackend();
        const plans = backend && plansOf(this);
        if (backend === undefined || !plans?.usable || verbose) return opByOp.call(this, inputs, batchSize, verbose);
        const predictBatch: Predict = (batch) => asList(opByOp.call(this, batch, batchSize));
        return oneOrAll(inBatches(asList(inputs), batchSize, (batch) => plans.run(backend, batch, predictBatch)));
      },
  );
}

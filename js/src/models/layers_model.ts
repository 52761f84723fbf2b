// Runs `predict` of TF.js's `LayersModel` as one native plan, which is traced from the model's own JavaScript.
import { concat, LayersModel, slice, tidy, type LayerVariable, type Tensor } from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import { hasCallHook, isPure, withInnerLayers, type Layer } from './pure_layers';
import { RecordedSteps } from './recurrence';
import { TracedFunction } from './tracing';
import { asList, oneOrAll, override, WeightSnapshot, wholeModelBackend } from './whole_model';

type Predict = (inputs: Tensor[]) => Tensor[];

/** The plans of one model. They are made from the second call with the same weights on. */
class Plans {
  private readonly layers: Layer[];
  private readonly variables: LayerVariable[];
  private function: TracedFunction | undefined;
  private readonly steps = new RecordedSteps();
  private traceable: boolean;
  private weights: WeightSnapshot | undefined;

  constructor(model: LayersModel) {
    this.layers = withInnerLayers(model);
    this.traceable = this.layers.every(isPure);
    this.variables = [...new Set(this.layers.flatMap((layer) => layer.weights))];
  }

  get usable(): boolean {
    return this.traceable && !this.layers.some(hasCallHook);
  }

  run(backend: WeftBackend, inputs: Tensor[], opByOp: Predict): Tensor[] {
    const weights = this.variables.map((variable) => variable.read());
    if (!this.weights?.matches(backend, weights)) {
      this.weights = new WeightSnapshot(backend, weights, () => this.forget());
      return opByOp(inputs);
    }
    const traced = (this.function ??= new TracedFunction(backend));
    const outputs = traced.call(inputs);
    if (outputs !== undefined) return outputs;
    this.traceable &&= this.steps.use(() => traced.trace(inputs, opByOp));
    return traced.call(inputs) ?? opByOp(inputs);
  }

  private forget(): void {
    this.function?.release();
    this.function = undefined;
    this.steps.release();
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

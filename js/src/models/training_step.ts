// Runs a step of `fit`, `fitDataset` or `trainOnBatch` as one native plan, which is traced from TF.js's own step.
import { dispose, keep, LayersModel, tidy, Variable, type Optimizer, type Tensor } from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import { randomKey, withMasksFrom } from './dropout';
import { hasCallHook, withInnerLayers, type Layer } from './pure_layers';
import { hasPureStep } from './pure_training';
import { TracedFunction } from './tracing';
import { override, WeightSnapshot, wholeModelBackend } from './whole_model';

/** Takes inputs, targets and sample weights, of which the last may be null. Gives the loss and the metrics. */
type Step = (batch: Tensor[]) => Tensor[];
type CountingOptimizer = { iterations_: number; incrementIterations(): void };

/** Tracing and planning cost about as much as this many planned steps save. */
const STEPS_THAT_REPAY_A_PLAN = 32;

const present = (batch: Tensor[]) => batch.filter((tensor) => tensor != null);

/** Its slots, and scalars such as Adam's powers of beta. */
function variablesOf(optimizer: Optimizer): Variable[] {
  return Object.values(optimizer)
    .flat()
    .map((member) => (member?.variable instanceof Variable ? member.variable : member))
    .filter((member) => member instanceof Variable);
}

/** The steps of a model, from one `compile` to the next. */
class Trainer {
  private readonly layers: Layer[];
  private readonly weights: Variable[];
  private function: TracedFunction | undefined;
  private traceable: boolean;
  /** What a step assigns. These are a plan's arguments, and all other variables are its constants. */
  private changing: Variable[] = [];
  private fixed: Variable[] = [];
  private constants: WeightSnapshot | undefined;
  private settings = '';
  /** Steps to take op by op before tracing. It grows if plans go to waste, as when each batch has its own rate. */
  private patience = 2;
  private unplannedSteps = 0;
  private plannedSteps = 0;

  constructor(
    model: LayersModel,
    readonly optimizer: Optimizer,
  ) {
    this.layers = withInnerLayers(model);
    this.weights = [...new Set(this.layers.flatMap((layer) => layer.weights))].map((each) => each.read() as Variable);
    this.traceable = hasPureStep(model, this.layers);
  }

  step(backend: WeftBackend, batch: Tensor[], opByOp: Step): Tensor[] {
    if (!this.traceable || this.layers.some(hasCallHook)) return opByOp(batch);
    const settings = this.describeSettings();
    if (settings !== this.settings || this.constants?.matches(backend, this.fixed) === false) this.forget();
    this.settings = settings;
    if (this.unplannedSteps++ < this.patience) return this.observe(batch, opByOp);
    const traced = (this.function ??= new TracedFunction(backend));
    const results = this.run(traced, batch);
    if (results !== undefined) return results;
    backend.journal.whilePaused(() => this.trace(backend, traced, batch, opByOp));
    return this.run(traced, batch) ?? opByOp(batch);
  }

  forget(): void {
    if (this.plannedSteps > 0 && this.plannedSteps < STEPS_THAT_REPAY_A_PLAN) this.patience *= 4;
    this.unplannedSteps = this.plannedSteps = 0;
    this.function?.release();
    this.function = undefined;
    const { constants } = this;
    this.constants = undefined;
    constants?.expire();
  }

  /** What callbacks change between steps. */
  private describeSettings(): string {
    const rates = this.layers.map((layer) => (layer as { rate?: number }).rate);
    return JSON.stringify([this.optimizer.getConfig(), rates, this.weights.map((weight) => weight.trainable)]);
  }

  private observe(batch: Tensor[], opByOp: Step): Tensor[] {
    const before = this.weights.map((weight) => weight.dataId);
    const results = opByOp(batch);
    this.fixed = this.weights.filter((weight, i) => weight.dataId === before[i]);
    this.changing = this.weights.filter((weight, i) => weight.dataId !== before[i]);
    return results;
  }

  private get variables(): Variable[] {
    return [...this.changing, ...variablesOf(this.optimizer)];
  }

  private run(traced: TracedFunction, batch: Tensor[]): Tensor[] | undefined {
    const { variables } = this;
    const results = tidy(() => {
      const outputs = traced.call([randomKey(), ...variables, ...present(batch)]);
      outputs?.splice(0, variables.length).forEach((value, i) => variables[i].assign(value));
      return outputs;
    });
    if (results === undefined) return undefined;
    (this.optimizer as unknown as CountingOptimizer).incrementIterations();
    this.plannedSteps++;
    return results;
  }

  /** Takes a step on stand-ins, and then puts everything back. */
  private trace(backend: WeftBackend, traced: TracedFunction, batch: Tensor[], opByOp: Step): void {
    const { variables } = this;
    const counter = this.optimizer as unknown as CountingOptimizer;
    const iterations = counter.iterations_;
    const all = [...variables, ...this.fixed];
    const values = all.map((variable) => keep(variable.clone()));
    const key = randomKey();
    this.traceable = traced.trace([key, ...variables, ...present(batch)], (standIns) => {
      const [keyStandIn, ...rest] = standIns;
      rest.splice(0, variables.length).forEach((standIn, i) => variables[i].assign(standIn));
      const given = batch.map((tensor) => tensor && (rest.shift() as Tensor));
      const results = withMasksFrom(backend, keyStandIn, this.layers, () => opByOp(given));
      const outputs = [...variables, ...results].map((output) => output.clone());
      // TF.js keeps the metrics past their scope.
      dispose(results);
      return outputs;
    });
    all.forEach((variable, i) => variable.dataId === values[i].dataId || variable.assign(values[i]));
    dispose([key, values]);
    counter.iterations_ = iterations;
    this.constants ??= new WeightSnapshot(backend, this.fixed, () => this.forget());
  }
}

/** Each `compile` makes a new list of loss functions. */
const trainers = new WeakMap<LayersModel, { losses: object; trainer: Trainer }>();

function trainerOf(model: LayersModel): Trainer {
  const known = trainers.get(model);
  if (known?.losses === model.lossFunctions && known.trainer.optimizer === model.optimizer) return known.trainer;
  known?.trainer.forget();
  const trainer = new Trainer(model, model.optimizer);
  trainers.set(model, { losses: model.lossFunctions, trainer });
  return trainer;
}

interface Trainable {
  makeTrainFunction(this: LayersModel): Step;
  dispose(this: LayersModel): unknown;
}

export function runTrainingStepsNatively(): void {
  const prototype = LayersModel.prototype as unknown as Trainable;
  override(
    prototype,
    'makeTrainFunction',
    (make) =>
      function () {
        const opByOp = make.call(this);
        return (batch) => {
          const backend = wholeModelBackend();
          return backend === undefined ? opByOp(batch) : trainerOf(this).step(backend, batch, opByOp);
        };
      },
  );
  override(
    prototype,
    'dispose',
    (disposeModel) =>
      function () {
        // A `Sequential` trains through a model of its own.
        trainers.get((this as { model?: LayersModel }).model ?? this)?.trainer.forget();
        return disposeModel.call(this);
      },
  );
}

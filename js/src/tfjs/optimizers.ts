// TF.js's optimizers keep their state by the position of a gradient in the list, whichever variable it is for.
import * as tf from '@tensorflow/tfjs';
import { add, div, mul, sqrt, square, sub, type Tensor, type Variable } from '@tensorflow/tfjs';
import { variableNamed } from './engine';
import { override } from './patch';

type Named = { name: string; tensor: Tensor };
type Gradient = { name: string; tensor: Tensor | null };
type Slot = { originalName: string; variable: Variable };
type Settings = Record<'learningRate' | 'rho' | 'decay' | 'momentum' | 'epsilon' | 'beta1', number>;
/** The variable at each position. Slots that have been loaded have none until a gradient claims them. */
type Owners = (Variable | undefined)[];

interface Internals extends Settings, Record<`accumulat${string}`, Slot[]> {
  iterations: number;
  iterations_: number;
  centered?: boolean;
  /** The negated rate and the momentum, as they were when the optimizer was made. */
  c: Tensor;
  m?: Tensor;
  iteration: Variable;
  accBeta1: Variable;
  applyGradients(gradients: tf.NamedTensorMap | Gradient[]): void;
  getWeights(): Promise<Named[]>;
  setWeights(weights: Named[]): Promise<void>;
  saveIterations(): Promise<Named>;
  extractIterations(weights: Named[]): Promise<Named[]>;
  dispose(): void;
}

const internals = (optimizer: object) => optimizer as Internals;

/** A list for each kind of slot. They are as long as each other, or empty. */
const slotsOf = (optimizer: object) =>
  Object.entries(optimizer).flatMap(([key, slots]) => (key.startsWith('accumulat') ? [slots as Slot[]] : []));

const ownersOf = new WeakMap<object, Owners>();

/** A variable's name gets a number when a model is made again in the same process. */
const stemOf = (name: string) => name.replace(/_\d+$/, '');

/** In order if the slots fit the variables one to one, as TF.js would have it, and else by name. */
function claimSlots(slots: Slot[], owners: Owners, variables: Variable[]): void {
  const free = [...slots.keys()].filter((position) => owners[position] === undefined);
  const fits = (position: number, { shape }: Variable) => `${slots[position].variable.shape}` === `${shape}`;
  const inOrder = free.length === variables.length && variables.every((variable, i) => fits(free[i], variable));
  const nameAt = (position: number) => slots[position].originalName.replace(/\/[^/]*$/, '');
  const byName = (variable: Variable) => {
    const open = free.filter((position) => owners[position] === undefined && fits(position, variable));
    return (
      open.find((position) => nameAt(position) === variable.name) ??
      open.find((position) => stemOf(nameAt(position)) === stemOf(variable.name))
    );
  };
  variables.forEach((variable, i) => {
    owners[(inOrder ? free[i] : byName(variable)) ?? Math.max(owners.length, slots.length)] = variable;
  });
}

function dropSlotsOfDisposed(optimizer: object, owners: Owners): void {
  for (let position = owners.length; position-- > 0;) {
    if (!owners[position]?.isDisposed) continue;
    owners.splice(position, 1);
    for (const slots of slotsOf(optimizer)) slots.splice(position, 1)[0]?.variable.dispose();
  }
}

/** The gradients at the positions of their variables. TF.js skips the nulls between them. */
function byPosition(optimizer: object, given: tf.NamedTensorMap | Gradient[]): Gradient[] {
  const list = Array.isArray(given) ? given : Object.entries(given).map(([name, tensor]) => ({ name, tensor }));
  const gradients = new Map<Variable, Tensor | null>();
  for (const { name, tensor } of list) {
    const variable = variableNamed(name);
    if (variable !== undefined) gradients.set(variable, tensor);
    else if (tensor != null) throw new Error(`There is a gradient for '${name}', but no variable of that name.`);
  }
  const owners = ownersOf.get(optimizer) ?? [];
  ownersOf.set(optimizer, owners);
  dropSlotsOfDisposed(optimizer, owners);
  const known = new Set(owners);
  const fresh = [...gradients.keys()].filter((variable) => !known.has(variable));
  if (fresh.length > 0) claimSlots(slotsOf(optimizer)[0], owners, fresh);
  return Array.from(owners, (owner) => ({ name: owner?.name ?? '', tensor: (owner && gradients.get(owner)) ?? null }));
}

/** Whether a step on these variables would find its state as it needs it. */
export function hasStateFor(optimizer: tf.Optimizer, variables: Variable[]): boolean {
  if ('hasStateFor' in optimizer) return (optimizer.hasStateFor as (variables: Variable[]) => boolean)(variables);
  const owners = new Set(ownersOf.get(optimizer));
  if ([...owners].some((owner) => owner?.isDisposed)) return false;
  return slotsOf(optimizer).length === 0 || variables.every((variable) => owners.has(variable));
}

/** The number of live variables with state. A snapshot watches it, since it changes whenever `hasStateFor` may. */
export const countOwners = (optimizer: tf.Optimizer) =>
  ownersOf.get(optimizer)?.reduce((count, owner) => count + Number(owner?.isDisposed === false), 0);

/** For a step that TF.js's optimizer has not counted, or has counted although it failed. */
export function setIterations(optimizer: tf.Optimizer, iterations: number): void {
  internals(optimizer).iterations_ = iterations;
}

/** Updates the slots, and gives what to subtract from the variable. */
type Rule = (settings: Settings, gradient: Tensor, slots: Variable[]) => Tensor;

function blend(slot: Variable, value: Tensor, keep: number): Tensor {
  slot.assign(add(mul(slot, keep), mul(value, 1 - keep)));
  return slot;
}

/** TF.js scales a step by the squared gradients from before it. */
const adadelta: Rule = ({ rho, epsilon, learningRate }, gradient, [gradients, updates]) => {
  const spread = add(blend(gradients, square(gradient), rho), epsilon);
  const change = mul(gradient, sqrt(div(add(updates, epsilon), spread)));
  blend(updates, square(change), rho);
  return mul(change, learningRate);
};

/** TF.js subtracts epsilon under the root, so that a zero gradient gives NaN. */
const centeredRmsProp: Rule = ({ decay, momentum, epsilon, learningRate }, gradient, [squares, moments, means]) => {
  const spread = tf.relu(sub(blend(squares, square(gradient), decay), square(blend(means, gradient, decay))));
  moments.assign(add(mul(moments, momentum), div(mul(gradient, learningRate), sqrt(add(spread, epsilon)))));
  return moments;
};

function keepStateByVariable(prototype: Internals, ruleOf?: (optimizer: Internals) => Rule | undefined): void {
  override(prototype, 'applyGradients', function (apply, given) {
    const gradients = byPosition(this, given);
    const rule = ruleOf?.(this);
    // Without gradients, it only makes the slots and counts the step.
    apply.call(this, rule ? gradients.map(({ name }) => ({ name, tensor: null })) : gradients);
    if (rule === undefined) return;
    const slots = slotsOf(this);
    gradients.forEach(({ name, tensor }, position) => {
      const variable = variableNamed(name) as Variable;
      const own = slots.map((each) => each[position].variable);
      if (tensor !== null) tf.tidy(() => variable.assign(sub(variable, rule(this, tensor, own))));
    });
  });
  override(prototype, 'setWeights', async function (setWeights, weights) {
    const old = slotsOf(this).flat();
    await setWeights.call(this, weights);
    ownersOf.delete(this);
    tf.dispose(old.map(({ variable }) => variable));
  });
}

/** TF.js makes tensors of these settings once, so `setMomentum` and a new `learningRate` would change nothing. */
function readSettingsAnew(prototype: Internals): void {
  override(prototype, 'applyGradients', function (apply, gradients) {
    const { c, m } = this;
    try {
      tf.tidy(() => {
        this.c = tf.scalar(-this.learningRate);
        if (m) this.m = tf.scalar(this.momentum);
        apply.call(this, gradients);
      });
    } finally {
      Object.assign(this, m ? { c, m } : { c });
    }
  });
}

function saveAdamax(prototype: Internals): void {
  prototype.getWeights = async function () {
    const slots = slotsOf(this).flat();
    return [await this.saveIterations(), ...slots.map((slot) => ({ name: slot.originalName, tensor: slot.variable }))];
  };
  prototype.setWeights = async function (weights) {
    const given = await this.extractIterations(weights);
    const slots = given.map(({ name, tensor }) => ({ originalName: name, variable: tensor.variable(false) }));
    this.accumulatedFirstMoment = slots.slice(0, slots.length / 2);
    this.accumulatedWeightedInfNorm = slots.slice(slots.length / 2);
    tf.tidy(() => {
      this.iteration.assign(tf.scalar(this.iterations));
      this.accBeta1.assign(tf.scalar(this.beta1 ** (this.iterations + 1)));
    });
  };
}

export function correctOptimizers(): void {
  const momentum = internals(tf.MomentumOptimizer.prototype);
  readSettingsAnew(internals(tf.SGDOptimizer.prototype));
  readSettingsAnew(momentum);
  override(momentum, 'dispose', function (disposeRest) {
    this.c.dispose();
    disposeRest.call(this);
  });
  saveAdamax(internals(tf.AdamaxOptimizer.prototype));
  for (const { prototype } of [tf.MomentumOptimizer, tf.AdagradOptimizer, tf.AdamOptimizer, tf.AdamaxOptimizer]) {
    keepStateByVariable(internals(prototype));
  }
  keepStateByVariable(internals(tf.AdadeltaOptimizer.prototype), () => adadelta);
  keepStateByVariable(internals(tf.RMSPropOptimizer.prototype), ({ centered }) =>
    centered ? centeredRmsProp : undefined,
  );
}

// An optimizer with the engine's arithmetic, which has Keras's rules and options. TF.js owns its state.
import * as tf from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import { Bytes } from '../backend/calls';
import type { NativeObject } from '../engine/native_object';
import { variableNamed } from '../tfjs/engine';
import type { Config } from './description';
import type { NamedWeight } from './file_weights';

interface Settings {
  class_name: string;
  config: Config;
  /** A slot that starts as null starts as its weight. */
  slots: { suffix: string; start: number | null }[];
}

/** What is kept for one variable. State that has been loaded has no owner until a gradient claims it. */
interface State {
  name: string;
  owner?: tf.Variable;
  slots: tf.Variable[];
}

/** The optimizer of a Keras file, and the weights that it trained. */
export interface KerasOrigin {
  config: unknown;
  trained: tf.LayerVariable[];
}

export class EngineOptimizer extends tf.Optimizer {
  /** The rate before any schedule. */
  learningRate: number;
  private readonly count: tf.Variable;
  private states: State[] = [];
  readonly #backend: WeftBackend;
  readonly #optimizer: NativeObject;
  readonly #settings: Settings;
  readonly #weights: () => tf.LayerVariable[];
  readonly #origin?: KerasOrigin;
  /** Whether the file's state did not fit. The first step warns of it, since only a program that trains cares. */
  #skippedState = false;

  /** `weights` gives the model's, in the order of its file, since a save names the state after them. */
  constructor(
    backend: WeftBackend,
    config: unknown,
    followsKeras: boolean,
    weights: () => tf.LayerVariable[],
    origin?: KerasOrigin,
  ) {
    super();
    this.#origin = origin;
    const { object, tensors } = backend.invoke('MakeOptimizer', { config: Bytes.json(config), followsKeras });
    this.count = tf.tidy(() => tf.variable(tf.scalar(0, 'int32'), false));
    [this.#backend, this.#optimizer, this.#weights] = [backend, object as NativeObject, weights];
    this.#settings = backend.takeJson(tensors[0]);
    this.learningRate = this.#settings.config.learningRate as number;
  }

  setLearningRate(learningRate: number): void {
    this.learningRate = learningRate;
  }

  override getClassName(): string {
    return this.#settings.class_name;
  }

  override getConfig(): tf.serialization.ConfigDict {
    return { ...this.#settings.config, learningRate: this.learningRate } as tf.serialization.ConfigDict;
  }

  hasStateFor(variables: tf.Variable[]): boolean {
    const owners = new Set(this.states.map(({ owner }) => owner));
    return variables.every((variable) => owners.has(variable));
  }

  override applyGradients(given: tf.NamedTensorMap | { name: string; tensor: tf.Tensor }[]): void {
    if (this.#skippedState) {
      console.warn("The optimizer starts afresh, as in Keras: the file's state does not fit the trainable weights.");
      this.#skippedState = false;
    }
    const list = Array.isArray(given) ? given : Object.entries(given).map(([name, tensor]) => ({ name, tensor }));
    const variables = list.map(({ name }) => {
      const variable = variableNamed(name);
      if (variable === undefined) throw new Error(`There is a gradient for '${name}', but no variable of that name.`);
      return variable;
    });
    const states = this.#statesOf(variables).filter((_, i) => list[i].tensor != null);
    tf.tidy(() => {
      const backend = this.#backend;
      const operands = {
        values: states.map(({ owner }) => owner as tf.Variable),
        gradients: list.flatMap(({ tensor }) => tensor ?? []),
        slots: states.flatMap(({ slots }) => slots),
        rate: tf.scalar(this.learningRate),
        count: this.count,
      };
      backend.scheduler.record(states.length);
      const attributes = { optimizer: this.#optimizer, names: Bytes.json(states.map(({ name }) => name)) };
      const results = backend.toTensors(backend.invoke('ApplyGradients', attributes, operands).tensors);
      const targets = [this.count, ...states.flatMap(({ owner, slots }) => [owner as tf.Variable, ...slots])];
      targets.forEach((variable, i) => variable.assign(results[i]));
    });
    this.incrementIterations();
  }

  /** Gives the trainable weights their moving averages, if there are any. */
  assignAverages(): void {
    const kind = this.#settings.slots.findIndex(({ suffix }) => suffix === 'average');
    for (const { owner, slots } of kind < 0 ? [] : this.states) {
      if (owner?.trainable && !owner.isDisposed) owner.assign(slots[kind]);
    }
  }

  override async getWeights(): Promise<NamedWeight[]> {
    const ofKind = ({ suffix }: { suffix: string }, kind: number) =>
      this.states.map(({ name, slots }) => ({ name: `${name}/${suffix}`, tensor: slots[kind] }));
    return [{ name: 'iter', tensor: this.count }, ...this.#settings.slots.flatMap(ofKind)];
  }

  override async setWeights([count, ...given]: NamedWeight[]): Promise<void> {
    if (count.name.startsWith('optimizer/vars/')) return this.#setKerasVariables([count, ...given]);
    const kinds = this.#settings.slots;
    const length = given.length === 0 ? 0 : given.length / kinds.length;
    if (!Number.isInteger(length)) {
      throw new Error(
        `${this.getClassName()} keeps ${kinds.length} weights for each variable, but got ${given.length}.`,
      );
    }
    const [iterations] = await count.tensor.data();
    const saved = given.slice(0, length).map(({ name }) => name.slice(0, name.lastIndexOf('/')));
    // TF.js renames a variable whose name is taken, so a full set with other names goes by position.
    const trainable = this.#weights().flatMap((weight) => (weight.trainable ? [weight.originalName] : []));
    const names = length === trainable.length && !trainable.every((name) => saved.includes(name)) ? trainable : saved;
    this.#drop(this.states);
    this.states = names.map((name, i) => ({
      name,
      slots: kinds.map((_, kind) => tf.variable(given[kind * length + i].tensor, false)),
    }));
    tf.tidy(() => this.count.assign(tf.scalar(iterations, 'int32')));
    this.iterations_ = iterations;
  }

  override dispose(): void {
    this.#drop(this.states);
    this.count.dispose();
    this.#optimizer.release();
  }

  async #setKerasVariables(variables: NamedWeight[]): Promise<void> {
    const { config = null, trained = [] } = this.#origin ?? {};
    const backend = this.#backend;
    const [json, ...results] = backend.invoke(
      'ImportKerasState',
      {
        config: Bytes.json(config),
        names: Bytes.json(trained.map(({ originalName }) => originalName)),
        variableNames: Bytes.json(variables.map(({ name }) => name)),
      },
      { values: trained.map((weight) => weight.read()), variables: variables.map(({ tensor }) => tensor) },
    ).tensors;
    const names = backend.takeJson<string[]>(json);
    const tensors = backend.toTensors(results);
    try {
      if (names.length > 0) await this.setWeights(names.map((name, i) => ({ name, tensor: tensors[i] })));
      // An optimizer that has taken no step has only scalars.
      else this.#skippedState = variables.some(({ tensor }) => tensor.rank > 0);
    } finally {
      tf.dispose(tensors);
    }
  }

  #drop(states: State[]): void {
    tf.dispose(states.flatMap(({ slots }) => slots));
    this.states = this.states.filter((state) => !states.includes(state));
  }

  #statesOf(variables: tf.Variable[]): State[] {
    const orphans = this.states.filter(({ owner }) => owner?.isDisposed);
    if (orphans.length > 0) this.#drop(orphans);
    const owned = new Map(this.states.map((state) => [state.owner, state]));
    let names: Map<tf.Tensor, string> | undefined;
    return variables.map((owner) => {
      const known = owned.get(owner);
      if (known) return known;
      names ??= new Map(this.#weights().map((weight) => [weight.read(), weight.originalName]));
      const name = names.get(owner) ?? owner.name;
      const loaded = this.states.find((state) => !state.owner && state.name === name);
      if (loaded) return Object.assign(loaded, { owner });
      const slots = this.#settings.slots.map(({ start }) =>
        tf.tidy(() => tf.variable(start === null ? owner.clone() : tf.fill(owner.shape, start, 'float32'), false)),
      );
      this.states.push({ name, owner, slots });
      return this.states[this.states.length - 1];
    });
  }
}

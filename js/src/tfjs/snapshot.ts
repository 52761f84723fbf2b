// All that TF.js's own code can read, from some layers, losses or an optimizer, as it records their ops.
import { layers, LayersModel, LayerVariable, SymbolicTensor, Tensor, Variable } from '@tensorflow/tfjs';
import { inheritedCode, isBuiltIn, type Layer } from './classes';

/** Members that decide no op: bookkeeping, what only `build` reads, and what each call sets before it reads it. */
const UNREAD =
  /^((in|out)boundNodes|(input|state)Spec|batchInputShape|shape|initialWeights|_addedWeightNames|_updates|iterations_)$|(Initializer|ropoutMask)$/;
/** Methods that no step calls. */
const UNCALLED =
  /^(add|build|clear|comp(ile|uteOutputShape)|count|dispose|eval|fit|from|get(?!Initial|Noise|Class)|load|make|predict|save|set(?!Mask)|summary|to|train|warn)/;
const READ_BY_LOSSES = /^(_losses|_(nonT|t)rainableWeights|constraint)$|(Regularizer|Constraint)$/;
/** A model inside another has much that it uses only when it is run by itself. */
const READ_OF_MODELS = ['inputs', 'outputs', 'model', 'call', 'apply', '_refCount', 'activityRegularizer'];
/** These draw numbers in JavaScript, or read a tensor. */
const IRREGULAR = /^(Random|CategoryEncoding)/;
const IRREGULAR_IN_TRAINING = /^(Gaussian|AlphaDropout)/;

const ANY = Symbol('any');
export type Purpose = 'predict' | 'evaluate' | 'train';

/** An object, and a description of where it is, for `explain`. */
type Found = [value: object, path: string];

type Read = (object: object) => unknown[];

const asItIs: Read = (list) => list as unknown[];
const readModel: Read = (model) => READ_OF_MODELS.map((key) => Reflect.get(model, key));
/** All that a prediction reads of a `LayerVariable`. */
type Weight = { val: Variable; read: unknown };

function entriesHold(entries: unknown[]): boolean {
  for (let at = 0; at < entries.length;) {
    const now = (entries[at + 1] as Read)(entries[at] as object);
    if (now.length !== entries[at + 2]) return false;
    at += 3;
    for (let i = 0; i < now.length; i++, at++) {
      if (!Object.is(now[i], entries[at]) && entries[at] !== ANY) return false;
    }
  }
  return true;
}

function membersHold(members: unknown[]): boolean {
  for (let at = 0; at < members.length; at += 3) {
    if ((members[at] as Record<string, unknown>)[members[at + 1] as string] !== members[at + 2]) return false;
  }
  return true;
}

export class Snapshot {
  readonly variables: Variable[] = [];
  /** Why the same ops may not be recorded again, even if this holds. */
  obstacle: string | undefined;

  /** Each object, its reader, a count, and that many values. One flat array, since it is read with cold CPU caches. */
  private readonly entries: unknown[] = [];
  /** Flat too: an object, a key and the value there. */
  private readonly members: unknown[] = [];
  private readonly prototypes = new Set<object>();

  /** `roots` is called again for each comparison. */
  constructor(
    roots: () => Record<string, unknown>,
    private readonly purpose: Purpose,
  ) {
    const seen = new Set<object>();
    const pending = this.note(roots, Object.keys(roots()), () => Object.values(roots()), 'the model');
    for (const [value, path] of pending) {
      if (seen.has(value)) continue;
      seen.add(value);
      for (const found of this.visit(value, path)) pending.push(found);
      if (this.obstacle !== undefined) break;
    }
  }

  holds(): boolean {
    return (
      entriesHold(this.entries) && membersHold(this.members) && this.variables.every((variable) => !variable.isDisposed)
    );
  }

  /** Gives the objects that this one leads to. */
  private visit(value: object, path: string): Found[] {
    if (value instanceof SymbolicTensor) {
      // An input layer is never called.
      return value.inputs.length === 0 ? [] : [value.sourceLayer, ...value.inputs].map((each) => [each, path]);
    }
    if (Array.isArray(value)) return this.note(value, [], asItIs, path);
    if (typeof value === 'function') {
      if (!isBuiltIn(value)) this.obstacle = `${path} is the program's own code`;
      return this.obstacle ? [] : this.note(value, Object.keys(value), Object.values, path);
    }
    if (value instanceof Variable) {
      if (value.isDisposed) this.obstacle = `${path} is disposed`;
      this.variables.push(value);
      this.members.push(value, 'trainable', value.trainable);
    }
    if (value instanceof Tensor) return [];

    const name = value instanceof layers.Layer ? `the layer '${value.name}'` : path;
    this.noteMethods(Object.getPrototypeOf(value), name);
    if (this.obstacle !== undefined) return [];
    if (value instanceof LayerVariable && this.purpose === 'predict') {
      const { val, read } = value as unknown as Weight;
      this.members.push(value, 'val', val, value, 'read', read);
      return [
        [val, name],
        [read as object, name],
      ];
    }
    if (value instanceof LayersModel) return this.note(value, READ_OF_MODELS, readModel, name);
    if (value instanceof layers.Layer) this.checkLayer(value, name);
    return this.note(value, Object.keys(value), Object.values, name);
  }

  private note(object: object, keys: string[], read: Read, path: string): Found[] {
    const isUnread = (key = '') => UNREAD.test(key) || (this.purpose === 'predict' && READ_BY_LOSSES.test(key));
    const values = read(object).map((value, i) => (isUnread(keys[i]) ? ANY : value));
    this.entries.push(object, read, values.length);
    for (const value of values) this.entries.push(value);
    return values.flatMap((value, i): Found[] =>
      value === Object(value) ? [[value as object, keys[i] ? `${keys[i]} of ${path}` : path]] : [],
    );
  }

  private noteMethods(prototype: Record<string, unknown> | null, path: string): void {
    if (prototype === null || this.prototypes.has(prototype)) return;
    this.prototypes.add(prototype);
    const inherited = inheritedCode(prototype);
    const names = inherited.flatMap(({ name, isGetter }) => (isGetter || UNCALLED.test(name) ? [] : [name]));
    for (const name of new Set(names)) this.members.push(prototype, name, prototype[name]);
    if (!inherited.every(({ code }) => isBuiltIn(code))) this.obstacle = `${path} runs the program's own code`;
  }

  private checkLayer(layer: Layer, path: string): void {
    const name = layer.getClassName();
    if (layer.stateful) this.obstacle = `${path} is stateful`;
    // The engine's layers compute nothing in JavaScript.
    if ('revision' in layer) return;
    if (IRREGULAR.test(name) || (this.purpose === 'train' && IRREGULAR_IN_TRAINING.test(name))) {
      this.obstacle = `${path} computes in JavaScript`;
    }
  }
}

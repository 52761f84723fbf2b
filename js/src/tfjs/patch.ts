// This folder has all that weft assumes of TF.js's private state. js/test/tfjs_internals.test.ts holds each assumption.

// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Method = (...given: any[]) => unknown;

/** Replaces a method for every instance, whichever import of TF.js made it. `wrapper` gets the old one first. */
export function override<T extends Record<K, Method>, K extends keyof T>(
  target: T,
  name: K,
  wrapper: (this: T, original: T[K], ...given: Parameters<T[K]>) => ReturnType<T[K]>,
): void {
  const original = target[name];
  target[name] = function (this: T, ...given: Parameters<T[K]>) {
    return wrapper.call(this, original, ...given);
  } as T[K];
}

/**
 * True only for the first copy of this package that asks. The mark is on `target`, which each copy of TF.js has anew.
 */
export function isFirst(target: object, job: string): boolean {
  const mark = Symbol.for(`weft.${job}`);
  return !Object.hasOwn(target, mark) && Reflect.defineProperty(target, mark, { value: true });
}

/** `object`, with some members replaced, for a method of TF.js that must see other values than the program does. */
export function withOverrides<T extends object>(object: T, members: object): T {
  return Object.create(object, Object.getOwnPropertyDescriptors(members));
}

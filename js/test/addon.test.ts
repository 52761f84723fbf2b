import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readTable } from '../src/engine/table';
import { ABSENT, NUMBERS, OBJECT, TENSORS, TEXT } from '../src/engine/words';
import { loadAddon } from '../src/node/addon';

const engine = loadAddon();
const table = readTable(engine);
const rowOf = (name: string) => table.get(name)?.index ?? NaN;
const write = (shape: number[], type = 0) => {
  const size = shape.reduce((a, b) => a * b, 1);
  const values = new [Float32Array, Int32Array, Uint8Array][type](size);
  values.forEach((_, i) => (values[i] = i % 3));
  return engine.write(type, Float64Array.from(shape), shape.length, values);
};
const call = (row: number, words: number[]) => engine.call(row, Float64Array.from(words), words.length);

test('values of the wrong type throw', () => {
  const wrong = [undefined, null, 'text', {}, [], -1, 0.5, NaN, 2 ** 40, new Int16Array(2), () => 1];
  for (const name of ['call', 'write', 'read', 'release', 'callLater'] as const) {
    const method = engine[name] as (...args: unknown[]) => unknown;
    for (const value of wrong) assert.throws(() => method(value, value, value, value), Error, `${name}(${value})`);
  }
});

test('bad handles, lengths and shapes throw', () => {
  const x = write([4]);
  const abs = rowOf('Abs');
  assert.throws(() => call(table.size, []), /no row/);
  assert.throws(() => engine.call(abs, new Float64Array(2), 3), /past the end/);
  assert.throws(() => call(abs, [TENSORS, 9, x]), /cut short/);
  assert.throws(() => call(abs, [ABSENT, 0]), /Abs: x is missing/);
  assert.throws(() => call(abs, [NUMBERS, 1, 1]), /x must be a tensor, got numbers/);
  assert.throws(() => call(abs, [OBJECT, 1, x]), /is a tensor/);
  assert.throws(() => call(abs, [TENSORS, 3, x, 1, 5]), /\[5\]/);
  assert.throws(() => engine.write(0, Float64Array.of(5), 1, new Float32Array(4)), /\[5\]/);
  assert.throws(() => engine.write(4, Float64Array.of(1), 1, Uint8Array.of(9, 0, 0, 0, 1)), /cut short/);
  engine.release(x);
  assert.throws(() => engine.release(x), /names nothing/);
  assert.throws(() => engine.read(x), /names nothing/);
});

test('each kernel gives a result or an error for arguments that make no sense', () => {
  let state = Number(process.env.WEFT_TEST_SEED ?? 1);
  const pick = <T>(choices: readonly T[]) => choices[(state = (state * 48271) % 0x7fffffff) % choices.length];
  const shapes = [
    [],
    [0],
    [1],
    [3],
    [2, 2],
    [3, 1],
    [2, 4],
    [0, 2],
    [2, 3, 2],
    [1, 4, 4, 2],
    [2, 2, 2, 2],
    [1, 2, 2, 2, 2],
  ];
  const tensors = shapes.flatMap((shape) => [0, 0, 1, 2].map((type) => [write(shape, type), shape.length, ...shape]));
  const numbers = [0, 1, 1, 1, 2, 2, 3, -1, -7, 0.5, NaN, Infinity, 2 ** 50];
  const texts = ['same', 'valid', 'NHWC', 'int32', 'ij,jk', ''].map((text) => [...Buffer.from(text)]);
  const argument = (kind: number, words: number[]) => [kind, words.length, ...words];
  const attribute = (name: string) => {
    if (/^pad$|dtype|equation/.test(name)) return argument(TEXT, pick(texts));
    if (/format|mode|activation|method|interpolation|side/i.test(name)) return argument(ABSENT, []);
    return argument(
      NUMBERS,
      Array.from({ length: pick([0, 1, 1, 1, 1, 1, 2, 2, 4]) }, () => pick(numbers)),
    );
  };
  const outcomes = { results: 0, errors: 0 };
  for (const row of [...table.values()].filter(({ isKernel }) => isKernel)) {
    for (let trial = 0; trial < Number(process.env.WEFT_TEST_TRIALS ?? 100); trial++) {
      const given = [
        ...row.inputs.flatMap(() => argument(TENSORS, pick(tensors))),
        ...row.attributes.flatMap(attribute),
      ];
      const words = new Float64Array(1024);
      words.set(given);
      try {
        if (engine.call(row.index, words, given.length) !== 1) engine.read(words[1]);
        outcomes.results++;
      } catch (error) {
        assert.notEqual((error as Error).message, '');
        outcomes.errors++;
      }
    }
  }
  assert.ok(outcomes.results > table.size && outcomes.errors > table.size);
});

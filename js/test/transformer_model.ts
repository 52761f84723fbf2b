// A transformer with random weights as an ONNX file, in the ops that exporters and quantizers write.
import { dataType, input, model, node, output, weight } from './onnx_models';

export interface Sizes {
  layers: number;
  width: number;
  heads: number;
  hidden: number;
  vocabulary: number;
  /** A decoder, which takes and gives its keys and values, and ends in logits. */
  causal: boolean;
}

/** `int8` is DynamicQuantizeLinear with MatMulInteger, and `int4` MatMulNBits. */
export type Form = 'float32' | 'int8' | 'int4';

const POSITIONS = 2048;
const BLOCK = 32;

export const cacheNames = ({ layers, causal }: Sizes) =>
  Array.from({ length: causal ? layers : 0 }, (_, i) => [`key_${i}`, `value_${i}`]).flat();

/**
 * It takes `input_ids`, `position_ids` and `past_NAME`, and gives `result` and `present_NAME`.
 * At an `accuracyLevel` of 4, a 4-bit product may round its other operand to 8 bits.
 */
export function transformerModel(sizes: Sizes, form: Form, accuracyLevel = 0): Buffer {
  const { layers, width, heads, hidden, vocabulary, causal } = sizes;
  const parts = ['input_ids', 'position_ids'].map((name) => input(name, 'int64', [1, 'length']));
  const add = (make: (name: string) => Buffer) => `v${parts.push(make(`v${parts.length}`)) - 1}`;
  const op = (kind: string, inputs: string[], attributes = {}) => add((name) => node(kind, inputs, [name], attributes));
  const constant = (type: string, shape: number[], data: ArrayBufferView) =>
    add((name) => weight(name, type, shape, data));
  const integers = (shape: number[], ...values: number[]) =>
    constant('int64', shape, BigInt64Array.from(values, BigInt));
  const number = (value: number) => constant('float32', [], Float32Array.of(value));

  let state = 1;
  function fill<Data extends Float32Array | Int8Array | Uint8Array>(data: Data, centre: number, reach: number): Data {
    for (let i = 0; i < data.length; i++)
      data[i] = centre + (reach * (state = (Math.imul(state, 1664525) + 1013904223) | 0)) / 2 ** 31;
    return data;
  }
  const floats = (shape: number[], centre: number, reach: number) =>
    constant('float32', shape, fill(new Float32Array(shape.reduce((a, b) => a * b)), centre, reach));

  function product(x: string, K: number, N: number): string {
    const reach = Math.sqrt(3 / K);
    if (form === 'float32') return op('MatMul', [x, floats([K, N], 0, reach)]);
    if (form === 'int4') {
      const codes = constant('uint8', [N, K / BLOCK, BLOCK / 2], fill(new Uint8Array((K * N) / 2), 128, 128));
      const scales = floats([(N * K) / BLOCK], reach / 8, reach / 32);
      return op('MatMulNBits@com.microsoft', [x, codes, scales], {
        K,
        N,
        bits: 4,
        block_size: BLOCK,
        accuracy_level: accuracyLevel,
      });
    }
    const codes = add((name) => node('DynamicQuantizeLinear', [x], [name, `${name}_scale`, `${name}_zero`]));
    const zeros = constant('int8', [N], new Int8Array(N));
    const sums = op('MatMulInteger', [
      codes,
      constant('int8', [K, N], fill(new Int8Array(K * N), 0, 64)),
      `${codes}_zero`,
      zeros,
    ]);
    const scales = op('Mul', [`${codes}_scale`, floats([N], reach / 64, reach / 256)]);
    return op('Mul', [op('Cast', [sums], { to: dataType('float32') }), scales]);
  }
  const dense = (x: string, rows: number, columns: number) =>
    op('Add', [product(x, rows, columns), floats([columns], 0, 0.03)]);
  const norm = (x: string) => op('LayerNormalization', [x, floats([width], 1, 0.03), floats([width], 0, 0.03)]);
  const reshape = (x: string, ...shape: number[]) => op('Reshape', [x, integers([shape.length], ...shape)]);
  const split = (x: string) => op('Transpose', [reshape(x, 1, -1, heads, width / heads)], { perm: [0, 2, 1, 3] });
  const gelu = (x: string) =>
    op('Mul', [op('Mul', [x, op('Add', [op('Erf', [op('Div', [x, number(Math.SQRT2)])]), number(1)])]), number(0.5)]);

  function cached(x: string, name: string): string {
    if (!causal) return x;
    parts.push(
      input(`past_${name}`, 'float32', [1, heads, 'past', width / heads]),
      node('Concat', [`past_${name}`, x], [`present_${name}`], { axis: 2 }),
      output(`present_${name}`, 'float32', [1, heads, 'present', width / heads]),
    );
    return `present_${name}`;
  }
  function masked(scores: string, keys: string): string {
    if (!causal) return scores;
    const count = op('Gather', [op('Shape', [keys]), integers([], 2)]);
    const later = op('Greater', [
      op('Range', [integers([], 0), count, integers([], 1)]),
      reshape('position_ids', -1, 1),
    ]);
    return op('Add', [scores, op('Mul', [op('Cast', [later], { to: dataType('float32') }), number(-1e9)])]);
  }

  const embed = (rows: number, ids: string) => op('Gather', [floats([rows, width], 0, 0.03), ids]);
  let x = op('Add', [embed(vocabulary, 'input_ids'), embed(POSITIONS, 'position_ids')]);
  for (let i = 0; i < layers; i++) {
    const normal = norm(x);
    const [query, key, value] = [0, 1, 2].map(() => split(dense(normal, width, width)));
    const [keys, values] = [cached(key, `key_${i}`), cached(value, `value_${i}`)];
    const scores = op('MatMul', [query, op('Transpose', [keys], { perm: [0, 1, 3, 2] })]);
    const weights = op('Softmax', [masked(op('Mul', [scores, number((width / heads) ** -0.5)]), keys)]);
    const mixed = op('Transpose', [op('MatMul', [weights, values])], { perm: [0, 2, 1, 3] });
    x = op('Add', [x, dense(reshape(mixed, 1, -1, width), width, width)]);
    x = op('Add', [x, dense(gelu(dense(norm(x), width, hidden)), hidden, width)]);
  }
  const last = causal ? dense(norm(x), width, vocabulary) : norm(x);
  const result = output('result', 'float32', [1, 'length', causal ? vocabulary : width]);
  return model(...parts, node('Identity', [last], ['result']), result);
}

// Writes small ONNX files.

const varint = (value: number): number[] =>
  value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
const integer = (field: number, value: number) => Buffer.from([...varint(field << 3), ...varint(value)]);

function message(field: number, ...parts: (Uint8Array | string)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([...varint((field << 3) | 2), ...varint(body.length)]), body]);
}

/** In the order of `TensorProto.DataType`. */
const TYPES =
  'none float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64 complex128 bfloat16'.split(
    ' ',
  );
export const dataType = (name: string) => TYPES.indexOf(name);

function valueInfo(field: number, name: string, type: string, shape: (number | string)[]): Buffer {
  const dims = shape.map((dim) => message(1, typeof dim === 'number' ? integer(1, dim) : message(2, dim)));
  return message(field, message(1, name), message(2, message(1, integer(1, dataType(type)), message(2, ...dims))));
}

export const input = valueInfo.bind(null, 11);
export const output = valueInfo.bind(null, 12);

/** `op` is a name, or `name@domain`. An attribute is an integer, or a list of them. */
export function node(
  op: string,
  inputs: string[],
  outputs: string[],
  attributes: Record<string, number | number[]> = {},
): Buffer {
  const [INT, INTS] = [2, 7];
  const [name, domain = ''] = op.split('@');
  const valueOf = (value: number | number[]) =>
    Array.isArray(value)
      ? [...value.map((each) => integer(8, each)), integer(20, INTS)]
      : [integer(3, value), integer(20, INT)];
  return message(
    1,
    ...inputs.map((name) => message(1, name)),
    ...outputs.map((name) => message(2, name)),
    message(4, name),
    ...Object.entries(attributes).map(([name, value]) => message(5, message(1, name), ...valueOf(value))),
    message(7, domain),
  );
}

export function weight(name: string, type: string, shape: number[], { buffer }: ArrayBufferView): Buffer {
  const dims = shape.map((dim) => integer(1, dim));
  return message(5, ...dims, integer(2, dataType(type)), message(8, name), message(9, new Uint8Array(buffer)));
}

/** A float32 weight that fills another file. */
export function externalWeight(name: string, shape: number[], file: string): Buffer {
  const location = message(13, message(1, 'location'), message(2, file));
  return message(5, ...shape.map((dim) => integer(1, dim)), integer(2, 1), message(8, name), location, integer(14, 1));
}

export const model = (...graph: Buffer[]) =>
  Buffer.concat([
    integer(1, 9),
    message(7, message(2, 'test'), ...graph),
    message(8, integer(2, 19)),
    message(8, message(1, 'com.microsoft'), integer(2, 1)),
  ]);

// TF.js's values as the C interface's bytes, and back.
import type { backend_util, DataType } from '@tensorflow/tfjs-core';

export type Values = backend_util.BackendValues;

/** In the order of `weft_type`. */
export const DTYPES: readonly DataType[] = ['float32', 'int32', 'bool', 'complex64', 'string'];

const LENGTH_BYTES = 4;
const NO_BYTES = new Uint8Array(0);

function packStrings(strings: readonly (Uint8Array | undefined)[]): Uint8Array {
  const parts = Array.from(strings, (bytes) => bytes ?? NO_BYTES);
  const packed = new Uint8Array(parts.reduce((total, bytes) => total + LENGTH_BYTES + bytes.length, 0));
  const view = new DataView(packed.buffer);
  let offset = 0;
  for (const bytes of parts) {
    view.setUint32(offset, bytes.length, true);
    packed.set(bytes, offset + LENGTH_BYTES);
    offset += LENGTH_BYTES + bytes.length;
  }
  return packed;
}

function unpackStrings(buffer: ArrayBuffer): Uint8Array[] {
  const view = new DataView(buffer);
  const strings = [];
  for (let offset = 0; offset < buffer.byteLength;) {
    const start = offset + LENGTH_BYTES;
    offset = start + view.getUint32(offset, true);
    strings.push(new Uint8Array(buffer.slice(start, offset)));
  }
  return strings;
}

/** TF.js lets an array of one type hold a tensor of another, such as bytes for int32. */
export function toElements(values: Values, dtype: DataType): Float32Array | Int32Array | Uint8Array {
  const numbers = values as ArrayLike<number>;
  switch (dtype) {
    case 'string':
      return packStrings(values as Uint8Array[]);
    case 'int32':
      return values instanceof Int32Array ? values : new Int32Array(numbers);
    case 'bool':
      return values instanceof Uint8Array ? values : Uint8Array.from(numbers, (value) => (value ? 1 : 0));
    default:
      return values instanceof Float32Array ? values : new Float32Array(numbers);
  }
}

export function fromElements(buffer: ArrayBuffer, dtype: DataType): Values {
  switch (dtype) {
    case 'string':
      return unpackStrings(buffer);
    case 'int32':
      return new Int32Array(buffer);
    case 'bool':
      return new Uint8Array(buffer);
    default:
      return new Float32Array(buffer);
  }
}

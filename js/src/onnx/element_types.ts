// The elements of ONNX Runtime's tensors as the engine's bytes, and back.
import type { Tensor } from 'onnxruntime-common';
import { fromElements, toElements } from '../engine/elements';

type ArrayClass = { new (buffer: ArrayBuffer): ArrayBufferView; readonly BYTES_PER_ELEMENT: number };

/** In the order of `weft_type`. JavaScript has no tensor of the two that lack an array, other than strings. */
const TYPES: readonly (readonly [name: string, array?: ArrayClass])[] = [
  ['float32', Float32Array],
  ['int32', Int32Array],
  ['bool', Uint8Array],
  ['complex64'],
  ['string'],
  ['float64', Float64Array],
  ['float16', (globalThis as { Float16Array?: ArrayClass }).Float16Array ?? Uint16Array],
  ['bfloat16'],
  ['int8', Int8Array],
  ['int16', Int16Array],
  ['int64', BigInt64Array],
  ['uint8', Uint8Array],
  ['uint16', Uint16Array],
  ['uint32', Uint32Array],
  ['uint64', BigUint64Array],
];

/** -1 for a type that the engine lacks. */
export const typeCode = (name: string) => TYPES.findIndex(([each]) => each === name);
export const typeName = (code: number) => TYPES[code][0] as Tensor.Type;
/** 0 for strings. */
export const elementBytes = (code: number) => TYPES[code][1]?.BYTES_PER_ELEMENT ?? 0;
export const isHoldable = (name: string) => name === 'string' || TYPES[typeCode(name)]?.[1] !== undefined;

export function toBytes(data: Tensor.DataType): ArrayBufferView {
  if (!Array.isArray(data)) return data;
  const encoder = new TextEncoder();
  const strings = data.map((text) => {
    if (typeof text !== 'string') throw new TypeError(`A string tensor holds a ${typeof text}.`);
    return encoder.encode(text);
  });
  return toElements(strings, 'string');
}

export function fromBytes(code: number, buffer: ArrayBuffer): Tensor.DataType {
  const array = TYPES[code][1];
  if (array !== undefined) return new array(buffer) as Tensor.DataType;
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  return (fromElements(buffer, 'string') as Uint8Array[]).map((bytes) => decoder.decode(bytes));
}

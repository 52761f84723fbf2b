// Tensors between JavaScript and the engine. A large result stays in the engine until its data is read.
import { Tensor } from 'onnxruntime-common';
import { elementBytes, fromBytes, isHoldable, toBytes, typeCode, typeName } from './element_types';
import type { EngineTensor, Services } from './services';

/** Below this, a copy costs less than a handle that waits for the garbage collector. */
const LEAST_RESIDENT_BYTES = 4096;

/** The results whose data nothing has read, and so nothing can have changed. */
const residents = new WeakMap<Tensor, { services: Services; held: EngineTensor }>();

/** The private field behind `data` in onnxruntime-common. */
type WithData = Tensor & { cpuData: Tensor.DataType | undefined };

const sizeOf = ({ dims }: EngineTensor) => dims.reduce((product, dim) => product * dim, 1);
export const bytesOf = (held: EngineTensor) => sizeOf(held) * elementBytes(held.type);
export const isLarge = (held: EngineTensor) => bytesOf(held) >= LEAST_RESIDENT_BYTES;

function leaveEngine(tensor: Tensor): void {
  residents.get(tensor)?.held.object.release();
  residents.delete(tensor);
}

function readData(this: WithData): Tensor.DataType {
  const resident = residents.get(this);
  if (resident !== undefined) {
    this.cpuData = fromBytes(resident.held.type, resident.services.read(resident.held));
    leaveEngine(this);
  }
  return Reflect.get(Tensor.prototype, 'data', this);
}

async function getData(this: Tensor): Promise<Tensor.DataType> {
  const resident = residents.get(this);
  await resident?.services.engine.fetch?.(resident.held.object.handle);
  return this.data;
}

function dispose(this: Tensor): void {
  leaveEngine(this);
  Tensor.prototype.dispose.call(this);
}

/** Shared methods and one order of fields let the JavaScript engine give all such tensors one layout. */
const RESIDENT_PROTOTYPE: object = Object.create(Tensor.prototype, {
  getData: { value: getData },
  dispose: { value: dispose },
});
const DATA = { get: readData, enumerable: true };

function residentTensor(services: Services, held: EngineTensor): Tensor {
  // `data` comes before `cpuData`, so that `postMessage` and JSON, which take the fields in turn, find that one filled.
  const tensor = Object.defineProperty(Object.create(RESIDENT_PROTOTYPE), 'data', DATA);
  tensor.cpuData = undefined;
  tensor.dataLocation = 'cpu';
  tensor.type = typeName(held.type);
  tensor.dims = held.dims.slice();
  tensor.size = sizeOf(held);
  residents.set(tensor, { services, held });
  return tensor;
}

/** Takes `held` over. */
export function toTensor(services: Services, held: EngineTensor): Tensor {
  if (isLarge(held)) return residentTensor(services, held);
  const data = fromBytes(held.type, services.read(held));
  held.object.release();
  return new Tensor(typeName(held.type), data as never, held.dims);
}

/** What this copies into the engine it also adds to `copies`, for the caller to release. */
export function toEngineTensor(services: Services, name: string, tensor: Tensor, copies: EngineTensor[]): EngineTensor {
  // No `instanceof` here, since each copy of onnxruntime-common has its own, and one more for ES modules.
  if (typeof tensor?.type !== 'string' || !Array.isArray(tensor.dims)) {
    throw new TypeError(`The input '${name}' must be a Tensor.`);
  }
  const { type, dims } = tensor;
  const resident = residents.get(tensor);
  // transformers.js reshapes a tensor by assigning its `dims`.
  if (resident?.services === services) return { ...resident.held, dims };
  if (!isHoldable(type)) throw new TypeError(`The input '${name}' is of the type ${type}, which weft cannot take.`);
  const { data } = tensor;
  const code = typeCode(type);
  if (type === 'string' ? !Array.isArray(data) : (data as Uint8Array)?.BYTES_PER_ELEMENT !== elementBytes(code)) {
    throw new TypeError(`The data of the input '${name}' is no array of ${type}.`);
  }
  try {
    copies.push(services.write(code, dims, toBytes(data)));
  } catch (error) {
    throw new Error(`The input '${name}': ${(error as Error).message}`, { cause: error });
  }
  return copies[copies.length - 1];
}

/** Fills a tensor that the caller gave for an output. */
export function copyInto(target: Tensor, name: string, result: Tensor): Tensor {
  const describe = ({ type, dims }: Tensor) => `${type} [${dims}]`;
  if (describe(target) !== describe(result)) {
    throw new Error(`The output '${name}' is ${describe(result)}, but the tensor for it is ${describe(target)}.`);
  }
  const { data } = target;
  if (Array.isArray(data)) {
    (result.data as string[]).forEach((text, i) => (data[i] = text));
  } else {
    const bytes = new Uint8Array(toBytes(result.data).buffer);
    new Uint8Array(data.buffer, data.byteOffset, data.byteLength).set(bytes);
  }
  return target;
}

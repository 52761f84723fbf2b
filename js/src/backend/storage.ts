import type { DataType } from '@tensorflow/tfjs-core';
import { DTYPES, fromElements, toElements, type Values } from '../engine/elements';
import type { Engine } from '../engine/engine';
import { WordWriter } from '../engine/words';

/** A tensor in the engine. It is its own `dataId`, which spares each kernel a look-up. */
export class TensorData {
  /** How many TF.js tensors share it. At 0, TF.js takes it to be disposed. */
  refs = 1;
  /** Asynchronous reads and journal entries, which keep the engine's handle alive after `refs` is 0. */
  pins = 0;
  /** The strings that were never set, as in a new `tf.buffer`. The engine has them as empty ones. */
  holes: number[] | undefined = undefined;
  /** Called when it is disposed. */
  watchers: Set<() => void> | undefined = undefined;

  constructor(
    readonly handle: number,
    readonly dtype: DataType,
    /** False if the value is known to be computed. */
    public pending: boolean,
  ) {}
}

/** The back end's data ids, with their reference counts. */
export class Storage {
  count = 0;
  private readonly byHandle: (TensorData | undefined)[] = [];
  /** Ids that another back end made, and whose values moved here. */
  private readonly moved = new WeakMap<object, TensorData>();
  private readonly shape = new WordWriter();

  constructor(private readonly engine: Engine) {}

  find(dataId: object): TensorData | undefined {
    // The handle is checked, since the data may belong to another engine: each GPU back end has its own.
    if (dataId instanceof TensorData && this.byHandle[dataId.handle] === dataId) return dataId;
    const data = this.moved.get(dataId);
    return data !== undefined && data.refs > 0 ? data : undefined;
  }

  adopt(handle: number, dtype: DataType, pending: boolean): TensorData {
    this.count++;
    return (this.byHandle[handle] = new TensorData(handle, dtype, pending));
  }

  write(values: Values, shape: readonly number[], dtype: DataType): TensorData {
    const type = DTYPES.indexOf(dtype);
    if (type < 0) throw new Error(`Unknown data type ${dtype}`);
    this.shape.length = 0;
    for (const size of shape) this.shape.push(size);
    const handle = this.engine.write(type, this.shape.words, shape.length, toElements(values, dtype));
    const data = this.adopt(handle, dtype, false);
    if (dtype === 'string') data.holes = [...values.keys()].filter((i) => !(i in values));
    return data;
  }

  move(dataId: object, values: Values, shape: readonly number[], dtype: DataType, refs: number): void {
    const data = this.write(values, shape, dtype);
    data.refs = refs;
    this.moved.set(dataId, data);
  }

  read(data: TensorData): Values {
    const values = fromElements(this.engine.read(data.handle), data.dtype);
    data.pending = false;
    data.holes?.forEach((i) => Reflect.deleteProperty(values, i));
    return values;
  }

  /** Reads the value once `ready` resolves, even if the tensor is disposed meanwhile. */
  async readAfter(data: TensorData, ready: Promise<void> | undefined): Promise<Values> {
    data.pins++;
    try {
      await ready;
      await this.engine.fetch?.(data.handle);
      return this.read(data);
    } finally {
      this.unpin(data);
    }
  }

  /** Ends one of its `pins`. */
  unpin(data: TensorData): void {
    if (--data.pins === 0 && data.refs === 0) this.engine.release(data.handle);
  }

  /** Adds a reference to a pinned value, even if TF.js has disposed of it. */
  revive(data: TensorData): void {
    if (data.refs++ > 0) return;
    this.count++;
    this.byHandle[data.handle] = data;
  }

  remove(data: TensorData): void {
    data.refs = 0;
    this.count--;
    this.byHandle[data.handle] = undefined;
    if (data.pins === 0) this.engine.release(data.handle);
    data.watchers?.forEach((watcher) => watcher());
  }

  clear(): void {
    for (const data of this.byHandle) if (data !== undefined) this.remove(data);
  }
}

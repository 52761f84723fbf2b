import type { DataType } from '@tensorflow/tfjs-core';
import { DTYPES, fromElements, toElements, type Values } from '../engine/elements';
import type { Engine } from '../engine/engine';
import { WordWriter } from '../engine/words';

/** A tensor in the engine. It is its own `dataId`, which spares each kernel a look-up. */
export class Data {
  /** The TF.js tensors that share it. It is gone, to TF.js, at 0. */
  refs = 1;
  /** What keeps the handle after that: asynchronous reads, and steps that may have to be undone. */
  keepers = 0;
  /** The strings that were never set, as in a new `tf.buffer`. The engine has them as empty ones. */
  holes: number[] | undefined = undefined;
  /** Called when it goes. */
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
  private readonly byHandle: (Data | undefined)[] = [];
  /** Ids that another back end made, and whose values moved here. */
  private readonly moved = new WeakMap<object, Data>();
  private readonly shape = new WordWriter();

  constructor(private readonly engine: Engine) {}

  find(dataId: object): Data | undefined {
    // It may be that of another engine: WebGPU has one of its own.
    if (dataId instanceof Data && this.byHandle[dataId.handle] === dataId) return dataId;
    const data = this.moved.get(dataId);
    return data !== undefined && data.refs > 0 ? data : undefined;
  }

  adopt(handle: number, dtype: DataType, pending: boolean): Data {
    this.count++;
    return (this.byHandle[handle] = new Data(handle, dtype, pending));
  }

  write(values: Values, shape: readonly number[], dtype: DataType): Data {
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

  read(data: Data): Values {
    const values = fromElements(this.engine.read(data.handle), data.dtype);
    data.pending = false;
    data.holes?.forEach((i) => Reflect.deleteProperty(values, i));
    return values;
  }

  /** Reads the value once `ready` resolves, even if the tensor is disposed meanwhile. */
  async readAfter(data: Data, ready: Promise<void> | undefined): Promise<Values> {
    data.keepers++;
    try {
      await ready;
      await this.engine.fetch?.(data.handle);
      return this.read(data);
    } finally {
      this.letGo(data);
    }
  }

  /** Ends one of its `keepers`. */
  letGo(data: Data): void {
    if (--data.keepers === 0 && data.refs === 0) this.engine.release(data.handle);
  }

  /** Adds a reference to a value that is kept, even if it is gone to TF.js. */
  revive(data: Data): void {
    if (data.refs++ > 0) return;
    this.count++;
    this.byHandle[data.handle] = data;
  }

  remove(data: Data): void {
    data.refs = 0;
    this.count--;
    this.byHandle[data.handle] = undefined;
    if (data.keepers === 0) this.engine.release(data.handle);
    data.watchers?.forEach((watcher) => watcher());
  }

  clear(): void {
    for (const data of this.byHandle) if (data !== undefined) this.remove(data);
  }
}

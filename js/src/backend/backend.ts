import {
  engine as frontEnd,
  KernelBackend,
  type BackendTimingInfo,
  type DataType,
  type Tensor,
  type TensorInfo,
} from '@tensorflow/tfjs-core';
import type { Values } from '../engine/elements';
import type { Engine } from '../engine/engine';
import type { NativeObject } from '../engine/native_object';
import { readTable, type Row } from '../engine/table';
import { Calls, type Attributes, type Inputs, type Results } from './calls';
import { KERNELS_PER_JOB, Scheduler } from './scheduler';
import { Storage } from './storage';

export interface EngineInfo {
  /** "cpu", "cuda" or "webgpu". */
  device: string;
  threads: number;
  /** These count the whole process: every worker's tensors, and what plans hold. */
  tensors: number;
  bytes: number;
  peakBytes: number;
}

/** The TF.js back end. Kernels only record their work, and the scheduler says when it is done. */
export class WeftBackend extends KernelBackend {
  /** @internal */
  readonly table: ReadonlyMap<string, Row>;
  /** @internal */
  readonly storage: Storage;
  /** @internal */
  readonly calls: Calls;
  /** @internal */
  readonly scheduler: Scheduler;
  private readonly readsFromDevice: boolean;
  private users = 0;

  /** @internal */
  constructor(engine: Engine) {
    super();
    this.readsFromDevice = engine.fetch !== undefined;
    this.table = readTable(engine);
    this.storage = new Storage(engine);
    this.calls = new Calls(engine, this.storage, this);
    this.scheduler = new Scheduler(engine);
  }

  /** @internal One instance answers to several names, so that switching among them moves no data. Each disposes it once. */
  acquire(): this {
    this.users++;
    return this;
  }

  override dispose(): void {
    if (this.users > 0 && --this.users === 0) this.storage.clear();
  }

  override write(values: Values, shape: number[], dtype: DataType): object {
    return this.storage.write(values, shape, dtype);
  }

  override move(dataId: object, values: Values, shape: number[], dtype: DataType, refCount: number): void {
    this.storage.move(dataId, values, shape, dtype, refCount);
  }

  override readSync(dataId: object): Values {
    const data = this.calls.dataOf(dataId);
    if (data.pending) this.scheduler.prepareRead();
    return this.storage.read(data);
  }

  override async read(dataId: object): Promise<Values> {
    const data = this.calls.dataOf(dataId);
    if (!data.pending && !this.readsFromDevice) return this.storage.read(data);
    return this.storage.readAfter(data, data.pending ? this.scheduler.settleAsync() : undefined);
  }

  override numDataIds(): number {
    return this.storage.count;
  }

  override refCount(dataId: object): number {
    return this.storage.find(dataId)?.refs ?? 0;
  }

  /** TF.js calls this only when a variable takes a value. */
  override incRef(dataId: object): void {
    const data = this.calls.dataOf(dataId);
    data.refs++;
    if (data.pending) this.scheduler.noteVariableChange();
  }

  override disposeData(dataId: object, force = false): boolean {
    const data = this.storage.find(dataId);
    if (data === undefined) return true;
    if (!force && --data.refs > 0) return false;
    this.storage.remove(data);
    return true;
  }

  override async time(work: () => void): Promise<BackendTimingInfo> {
    this.scheduler.settle();
    const start = performance.now();
    work();
    this.scheduler.settle();
    return { kernelMs: performance.now() - start };
  }

  override memory(): { unreliable: boolean } {
    return { unreliable: false };
  }

  override floatPrecision(): 32 {
    return 32;
  }

  engineInfo(): EngineInfo {
    return this.takeJson(this.invoke('DescribeEngine').tensors[0]);
  }

  /** @internal Runs a row of the engine's table. The caller owns the results. */
  invoke(name: string, attributes: Attributes = {}, inputs: Inputs = {}): Results {
    return this.calls.run(this.row(name), inputs, attributes);
  }

  /** @internal The same on another thread, which also computes the results. */
  async invokeAsync(name: string, attributes: Attributes, inputs: Inputs = {}): Promise<Results> {
    this.scheduler.flush();
    const { task, ticket } = this.calls.queue(this.row(name), inputs, attributes);
    try {
      await this.scheduler.drainAsync(ticket);
      return this.invoke('FinishTask', { task });
    } finally {
      task.release();
    }
  }

  /** @internal Runs a row that records a whole model. */
  invokeModel(name: string, attributes: Attributes, inputs: Inputs): Tensor[] {
    this.scheduler.record(KERNELS_PER_JOB);
    return this.toTensors(this.invoke(name, attributes, inputs).tensors);
  }

  /** @internal Runs a row that makes a model, a function or a file. */
  create(name: string, attributes: Attributes, inputs: Inputs = {}): NativeObject {
    return this.invoke(name, attributes, inputs).object as NativeObject;
  }

  /** @internal */
  toTensors(results: readonly TensorInfo[]): Tensor[] {
    return results.map((result) => frontEnd().makeTensorFromTensorInfo(result, this));
  }

  /** @internal Reads and disposes a result that carries bytes. */
  takeBytes({ dataId }: TensorInfo): Uint8Array<ArrayBuffer> {
    const [bytes] = this.readSync(dataId) as Uint8Array<ArrayBuffer>[];
    this.disposeData(dataId);
    return bytes;
  }

  /** @internal */
  takeJson<T>(result: TensorInfo): T {
    return JSON.parse(new TextDecoder().decode(this.takeBytes(result))) as T;
  }

  private row(name: string): Row {
    const row = this.table.get(name);
    if (row === undefined) throw new Error(`${name} needs weft's native engine, and this is the WebAssembly one.`);
    return row;
  }
}

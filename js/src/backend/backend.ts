import {
  KernelBackend,
  type BackendTimingInfo,
  type DataType,
  type MemoryInfo,
  type Tensor,
  type TensorInfo,
  type Variable,
} from '@tensorflow/tfjs-core';
import type { Values } from '../engine/elements';
import type { Engine } from '../engine/engine';
import { fromJson } from '../engine/json';
import type { NativeObject } from '../engine/native_object';
import { readTable, type Row } from '../engine/table';
import { makeTensor } from '../tfjs/engine';
import { Calls, type Attributes, type Inputs, type Results } from './calls';
import { Journal } from './journal';
import type { Picture } from './picture';
import { KERNELS_PER_JOB, Scheduler } from './scheduler';
import { Storage } from './storage';

export interface EngineInfo {
  /** "cpu", "cuda", "webgpu" or "webgl". */
  device: string;
  threads: number;
  /** This and all below count the whole process, with every worker. */
  tensors: number;
  /** All that the engine holds: `storedBytes`, `planBytes` and `idleBytes`. */
  bytes: number;
  /** Tensors, prepared weights, and the scratch memory of the jobs in progress. */
  storedBytes: number;
  /** The highest that `storedBytes` has been. */
  peakBytes: number;
  plans: number;
  planBytes: number;
  /** How many have been built so far. It stops growing once a program repeats itself. */
  plansBuilt: number;
  /** Freed memory that waits to be used again. */
  idleBytes: number;
  /** The part of `storedBytes` that only work which is still to be done keeps alive. */
  pendingBytes: number;
  /** What counts against `budgetBytes`: plans, idle memory, and prepared weights that are second copies. */
  cacheBytes: number;
  budgetBytes: number;
}

// Only weft's back ends have these.
declare module '@tensorflow/tfjs-core/dist/backends/backend' {
  interface KernelBackend {
    engineInfo(): EngineInfo;
    /** Bounds the engine's caches together, for the whole process, and shrinks them now. */
    setMemoryBudget(bytes: number): void;
    /** Gives idle memory back to the system now. */
    releaseIdleMemory(): void;
  }
}
declare module '@tensorflow/tfjs-core/dist/globals' {
  function memory(): MemoryInfo & { numBytesInEngine: number };
}

/** The TF.js back end. Kernels only record their work, and the scheduler says when it is done. */
export class WeftBackend extends KernelBackend {
  /** @internal */
  readonly isWeft = true;
  /** @internal */
  readonly table: ReadonlyMap<string, Row>;
  /** @internal */
  readonly storage: Storage;
  /** @internal */
  readonly calls: Calls;
  /** @internal */
  readonly scheduler: Scheduler;
  /** @internal */
  readonly journal: Journal;
  /** @internal */
  readonly readsFromDevice: boolean;
  private users = 0;

  /** @internal */
  constructor(/** @internal */ readonly engine: Engine) {
    super();
    this.readsFromDevice = engine.fetch !== undefined;
    this.table = readTable(engine);
    this.storage = new Storage(engine);
    this.calls = new Calls(engine, this.storage, this);
    this.journal = new Journal(this.storage, (tensors) => this.invoke('Compute', {}, { tensors }));
    this.scheduler = new Scheduler(engine, this.journal);
  }

  /** @internal Makes a tensor of a picture without reading that back, if the device can. */
  uploadPicture?(picture: Picture, channels: number): TensorInfo | undefined;
  /** @internal Draws int32 RGBA values without reading them, if the device can. */
  renderPicture?(rgba: TensorInfo): CanvasImageSource | undefined;

  /** @internal One instance answers to several names, so that switching among them moves no data. Each disposes it once. */
  acquire(): this {
    this.users++;
    return this;
  }

  override dispose(): void {
    if (this.users === 0 || --this.users > 0) return;
    this.journal.clear();
    this.storage.clear();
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

  override memory(): { unreliable: boolean; numBytesInEngine: number } {
    return { unreliable: false, numBytesInEngine: this.engineInfo().bytes };
  }

  override floatPrecision(): 32 {
    return 32;
  }

  /** As on tfjs-node. */
  get isUsingGpuDevice(): boolean {
    return this.engineInfo().device !== 'cpu';
  }

  override engineInfo(): EngineInfo {
    return this.ask('DescribeEngine');
  }

  override setMemoryBudget(bytes: number): void {
    this.invoke('SetMemoryBudget', { bytes });
  }

  override releaseIdleMemory(): void {
    this.invoke('ReleaseIdleMemory');
  }

  /** @internal Called before a variable takes a value, so that the journal can undo the assignment. */
  prepareAssignment(variable: Variable, value: Tensor): void {
    if (!this.journal.concerns(value)) return;
    this.scheduler.prepareAssignment();
    this.journal.note(variable, this.calls.dataOf(variable.dataId), this.calls.dataOf(value.dataId));
  }

  /** @internal Runs a row of the engine's table. The caller owns the results. */
  invoke(name: string, attributes: Attributes = {}, inputs: Inputs = {}): Results {
    return this.calls.run(this.row(name), inputs, attributes);
  }

  /** @internal Like `invoke`, but runs the row and computes its results on another thread. */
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
    return results.map((result) => makeTensor(result, this));
  }

  /** @internal Reads and disposes a result that carries bytes. */
  takeBytes({ dataId }: TensorInfo): Uint8Array<ArrayBuffer> {
    const [bytes] = this.readSync(dataId) as Uint8Array<ArrayBuffer>[];
    this.disposeData(dataId);
    return bytes;
  }

  /** @internal */
  takeJson<T>(result: TensorInfo): T {
    return fromJson<T>(new TextDecoder().decode(this.takeBytes(result)));
  }

  /** @internal Runs a row that answers in JSON. */
  ask<T>(name: string, attributes: Attributes = {}, inputs: Inputs = {}): T {
    return this.takeJson(this.invoke(name, attributes, inputs).tensors[0]);
  }

  private row(name: string): Row {
    const row = this.table.get(name);
    if (row === undefined) throw new Error(`In a page, weft's engine lacks the service ${name}.`);
    return row;
  }
}

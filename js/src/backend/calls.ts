import type { KernelBackend, TensorInfo } from '@tensorflow/tfjs-core';
import { DTYPES } from '../engine/elements';
import type { Engine } from '../engine/engine';
import { toJson } from '../engine/json';
import { NativeObject } from '../engine/native_object';
import { ALL_INPUTS, type Row } from '../engine/table';
import { ABSENT, NUMBERS, OBJECT, TENSORS, TEXT, WordWriter } from '../engine/words';
import { moveData, ownerOf } from '../tfjs/engine';
import type { TensorData, Storage } from './storage';

export type Inputs = Readonly<Record<string, TensorInfo | readonly TensorInfo[] | undefined>> | readonly TensorInfo[];
/** Numbers, booleans, nested lists of them, strings, bytes and native objects, by name. */
export type Attributes = object;
export type Kernel<I = Inputs, A = Attributes> = (inputs: I, attributes: A) => TensorInfo | TensorInfo[];

export interface Results {
  /** Whether TF.js expects an array, even of one. */
  isList: boolean;
  object: NativeObject | undefined;
  tensors: TensorInfo[];
}

/** Turns TF.js's arguments into the engine's words, and its words into TF.js's results. */
export class Calls {
  private readonly writer = new WordWriter();
  /** Temporary tensors that hold the `Bytes` attributes of the current call. */
  private readonly carriers: TensorData[] = [];

  constructor(
    private readonly engine: Engine,
    private readonly storage: Storage,
    private readonly backend: KernelBackend,
  ) {}

  /** Finds a tensor's data, and first moves it here if another back end has it. */
  dataOf(dataId: object): TensorData {
    const data = this.storage.find(dataId);
    if (data !== undefined) return data;
    const owner = ownerOf(dataId);
    if (owner === undefined || owner === this.backend) throw new Error('Tensor is disposed.');
    moveData(this.backend, dataId);
    return this.dataOf(dataId);
  }

  /**
   * With a gradient for each of a kernel's results, this gives instead those of the inputs at the `wanted` positions.
   */
  run(row: Row, inputs: Inputs, attributes: Attributes, gradients?: readonly TensorInfo[], wanted?: number[]): Results {
    try {
      this.encode(row, inputs, attributes);
      if (gradients !== undefined) {
        this.encodeTensors(gradients);
        this.encodeAttribute(wanted);
      }
      const { words, length } = this.writer;
      const reply = this.engine.call(row.index, words, length);
      return typeof reply === 'number' ? this.decode(words, reply) : this.decode(reply, reply.length);
    } finally {
      this.dropCarriers();
    }
  }

  queue(row: Row, inputs: Inputs, attributes: Attributes): { task: NativeObject; ticket: number } {
    try {
      const { words, length } = this.encode(row, inputs, attributes);
      const [task, ticket] = this.engine.callLater(row.index, words, length);
      return { task: new NativeObject(this.engine, task), ticket };
    } finally {
      this.dropCarriers();
    }
  }

  private dropCarriers(): void {
    while (this.carriers.length > 0) this.storage.remove(this.carriers.pop() as TensorData);
  }

  private encode(row: Row, inputs: Inputs, attributes: Attributes): WordWriter {
    this.writer.length = 0;
    const named = inputs as Record<string, TensorInfo>;
    for (const name of row.inputs) {
      this.encodeTensors(name === ALL_INPUTS ? Object.values(named) : named[name]);
    }
    for (const name of row.attributes) this.encodeAttribute((attributes as Record<string, unknown>)[name]);
    return this.writer;
  }

  private encodeTensors(tensors: TensorInfo | readonly TensorInfo[] | undefined): void {
    const { writer } = this;
    writer.begin(tensors == null ? ABSENT : TENSORS);
    if (Array.isArray(tensors)) {
      for (const { dataId, shape } of tensors) writer.tensor(this.dataOf(dataId).handle, shape);
    } else if (tensors != null) {
      const { dataId, shape } = tensors as TensorInfo;
      writer.tensor(this.dataOf(dataId).handle, shape);
    }
    writer.end();
  }

  private encodeAttribute(value: unknown): void {
    const { writer } = this;
    if (value == null) {
      writer.begin(ABSENT);
    } else if (typeof value === 'string') {
      writer.begin(TEXT);
      writer.text(value);
    } else if (typeof value === 'object' && 'handle' in value) {
      // Objects are told by a member and not by their class, since another copy of this package may have made them.
      writer.begin(OBJECT);
      writer.push((value as NativeObject).handle);
    } else if (typeof value === 'object' && 'carriedBytes' in value) {
      const carrier = this.storage.write([(value as Bytes).carriedBytes], [], 'string');
      this.carriers.push(carrier);
      writer.begin(TENSORS);
      writer.tensor(carrier.handle, []);
    } else {
      writer.begin(NUMBERS);
      writer.numbers(value);
    }
    writer.end();
  }

  private decode(words: Float64Array, length: number): Results {
    const results: Results = { isList: words[0] !== 0, object: undefined, tensors: [] };
    for (let at = 1; at < length;) {
      const handle = words[at++] | 0;
      const dtype = DTYPES[words[at++]];
      const pending = words[at++] !== 0;
      const shape = [];
      for (let rank = words[at++]; rank > 0; rank--) shape.push(asInteger(words[at++]));
      if (dtype === undefined) results.object = new NativeObject(this.engine, handle);
      else results.tensors.push({ dataId: this.storage.adopt(handle, dtype, pending), shape, dtype });
    }
    return results;
  }
}

/** V8 keeps what it reads from a Float64Array as a double, and shapes made of those slow the front end down. */
const asInteger = (word: number) => (word <= 0x7fffffff ? word | 0 : word);

/** An attribute that travels as a string tensor, since as words each byte would take a double. */
export class Bytes {
  constructor(readonly carriedBytes: Uint8Array) {}

  static json(value: unknown): Bytes {
    return new Bytes(new TextEncoder().encode(toJson(value)));
  }
}

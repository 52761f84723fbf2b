import type { Engine } from '../engine/engine';
import { NativeObject } from '../engine/native_object';
import { readTable, type Row } from '../engine/table';
import { ABSENT, OBJECT, TENSORS, TEXT, WordWriter } from '../engine/words';

/** A tensor in the engine. `type` is a `weft_type`. */
export interface EngineTensor {
  readonly object: NativeObject;
  readonly type: number;
  readonly dims: readonly number[];
}

type Arguments = Readonly<Record<string, string | NativeObject | readonly EngineTensor[] | undefined>>;

/** Calls the engine's services. The caller releases what they give. */
export class Services {
  private readonly rows: Map<string, Row>;
  private readonly writer = new WordWriter();
  private lastJob = Promise.resolve();

  constructor(readonly engine: Engine) {
    this.rows = readTable(engine);
  }

  write(type: number, dims: readonly number[], elements: ArrayBufferView): EngineTensor {
    const bytes = new Uint8Array(elements.buffer, elements.byteOffset, elements.byteLength);
    const handle = this.engine.write(type, Float64Array.from(dims), dims.length, bytes);
    return { object: new NativeObject(this.engine, handle), type, dims };
  }

  read({ object }: EngineTensor): ArrayBuffer {
    return this.engine.read(object.handle);
  }

  call(name: string, args: Arguments = {}): EngineTensor[] {
    const row = this.encode(name, args);
    const reply = this.engine.call(row, this.writer.words, this.writer.length);
    return this.decode(typeof reply === 'number' ? this.writer.words.subarray(0, reply) : reply);
  }

  /** Like `call`, but on another thread. The caller may release the arguments as soon as this returns. */
  callAsync(name: string, args: Arguments): Promise<EngineTensor[]> {
    const row = this.encode(name, args);
    const [handle, ticket] = this.engine.callLater(row, this.writer.words, this.writer.length);
    const task = new NativeObject(this.engine, handle);
    // Jobs run in order, so one that waited in Node's pool would only keep a thread from files and DNS.
    const drain = () => this.engine.drainAsync(ticket);
    this.lastJob = this.lastJob.then(drain, drain);
    return this.lastJob.then(() => this.call('FinishTask', { task })).finally(() => task.release());
  }

  private encode(name: string, args: Arguments): number {
    const row = this.rows.get(name);
    if (row === undefined) throw new Error(`This build of weft's engine lacks the service ${name}.`);
    const { writer } = this;
    writer.length = 0;
    for (const parameter of [...row.inputs, ...row.attributes]) {
      const value = args[parameter];
      if (value === undefined) {
        writer.begin(ABSENT);
      } else if (typeof value === 'string') {
        writer.begin(TEXT);
        writer.text(value);
      } else if (value instanceof NativeObject) {
        writer.begin(OBJECT);
        writer.push(value.handle);
      } else {
        writer.begin(TENSORS);
        for (const { object, dims } of value) writer.tensor(object.handle, dims);
      }
      writer.end();
    }
    return row.index;
  }

  private decode(words: Float64Array): EngineTensor[] {
    const results = [];
    for (let at = 1; at < words.length;) {
      const [handle, type, end] = [words[at], words[at + 1], at + 4 + words[at + 3]];
      const dims = [];
      for (at += 4; at < end; at++) dims.push(words[at]);
      results.push({ object: new NativeObject(this.engine, handle), type, dims });
    }
    return results;
  }
}

// TensorBoard's event files, and the callback that writes `fit` to them.
import { join } from 'node:path';
import { CustomCallback, type LayersModel, type Logs, type Scalar, type Tensor } from '@tensorflow/tfjs';
import { weftBackend } from '../backend/active';
import type { NativeObject } from '../engine/native_object';

export class SummaryFileWriter {
  private readonly file: NativeObject;
  private unflushed = 0;
  private flushedAt = Date.now();

  constructor(
    folder: string,
    private readonly maxQueue: number,
    private readonly flushMillis: number,
    suffix: string,
  ) {
    this.file = weftBackend().create('OpenSummary', { folder, suffix });
  }

  scalar(name: string, value: Scalar | number, step: number, description = ''): void {
    if (typeof value !== 'number' && value.rank !== 0) {
      throw new Error(`A non-scalar tensor (rank ${value.rank}) is passed to scalar()`);
    }
    const number = typeof value === 'number' ? value : value.dataSync()[0];
    weftBackend().invoke('WriteScalar', { file: this.file, tag: name, value: number, step, description });
    this.flushIfDue();
  }

  histogram(name: string, data: Tensor, step: number, buckets = 30, description = ''): void {
    weftBackend().invoke(
      'WriteHistogram',
      { file: this.file, tag: name, step, buckets, description },
      { values: data },
    );
    this.flushIfDue();
  }

  flush(): void {
    weftBackend().invoke('FlushSummary', { file: this.file });
    this.unflushed = 0;
    this.flushedAt = Date.now();
  }

  private flushIfDue(): void {
    if (++this.unflushed >= this.maxQueue || Date.now() - this.flushedAt >= this.flushMillis) this.flush();
  }
}

const writers = new Map<string, SummaryFileWriter>();

/** The one writer of a folder. It flushes after `maxQueue` summaries or `flushMillis`, and at exit. */
export function summaryFileWriter(
  logdir: string,
  maxQueue = 10,
  flushMillis = 120000,
  filenameSuffix = '.v2',
): SummaryFileWriter {
  if (typeof logdir !== 'string' || logdir === '') {
    throw new Error(`Invalid logdir: ${logdir}. Expected a non-empty string for logdir.`);
  }
  let writer = writers.get(logdir);
  if (writer === undefined) {
    writer = new SummaryFileWriter(logdir, maxQueue, flushMillis, filenameSuffix);
    if (writers.size === 0) process.once('exit', () => writers.forEach((each) => each.flush()));
    writers.set(logdir, writer);
  }
  return writer;
}

export interface TensorBoardCallbackArgs {
  /** Whether losses and metrics are also logged after each batch. The default is "epoch". */
  updateFreq?: 'batch' | 'epoch';
  /** Logs histograms of the weights every so many epochs. The default, 0, logs none. */
  histogramFreq?: number;
}

const VALIDATION_PREFIX = 'val_';
const COUNTERS = new Set(['batch', 'size', 'num_steps']);

/** Writes to the folders `train` and `val` under `logdir`. */
export class TensorBoardCallback extends CustomCallback {
  private model: LayersModel | undefined;
  private batches = 0;
  private readonly used = new Set<SummaryFileWriter>();

  constructor(
    readonly logdir = './logs',
    args?: TensorBoardCallbackArgs,
  ) {
    const { updateFreq = 'epoch', histogramFreq = 0 } = args ?? {};
    if (updateFreq !== 'batch' && updateFreq !== 'epoch') {
      throw new Error(`Expected updateFreq to be 'batch' or 'epoch', but got ${updateFreq}`);
    }
    if (!Number.isInteger(histogramFreq) || histogramFreq < 0) {
      throw new Error(`Expected histogramFreq to be a positive integer, but got ${histogramFreq}`);
    }
    super({
      onBatchEnd: updateFreq === 'batch' ? (_, logs) => this.logMetrics(logs, 'batch_', ++this.batches) : undefined,
      onEpochEnd: (epoch, logs) => {
        this.logMetrics(logs, 'epoch_', epoch + 1);
        if (histogramFreq > 0 && epoch % histogramFreq === 0) this.logWeights(epoch);
      },
      onTrainEnd: () => this.used.forEach((writer) => writer.flush()),
    });
  }

  override setModel(model: LayersModel): void {
    this.model = model;
  }

  private writer(folder: 'train' | 'val'): SummaryFileWriter {
    const writer = summaryFileWriter(join(this.logdir, folder));
    this.used.add(writer);
    return writer;
  }

  private logMetrics(logs: Logs | undefined, prefix: string, step: number): void {
    for (const [key, value] of Object.entries(logs ?? {})) {
      if (key.startsWith(VALIDATION_PREFIX))
        this.writer('val').scalar(prefix + key.slice(VALIDATION_PREFIX.length), value, step);
      else if (!COUNTERS.has(key)) this.writer('train').scalar(prefix + key, value, step);
    }
  }

  private logWeights(step: number): void {
    for (const weight of this.model?.weights ?? []) this.writer('train').histogram(weight.name, weight.read(), step);
  }
}

export function tensorBoard(logdir = './logs', args?: TensorBoardCallbackArgs): TensorBoardCallback {
  return new TensorBoardCallback(logdir, args);
}

import { CustomCallback, type Logs } from '@tensorflow/tfjs';

const REDRAW_MS = 50;
const CLEAR_LINE = '\r\x1b[K';

/** Three significant digits of a fraction, and two decimals of anything larger. */
function formatNumber(value: number): string {
  const magnitude = Math.abs(value);
  if (!(magnitude > 0 && magnitude < 1)) return value.toFixed(2);
  return magnitude < 0.01 ? value.toExponential(2) : value.toPrecision(3);
}

function formatLogs(logs: Logs = {}): string {
  const names = Object.keys(logs).filter((name) => name !== 'batch' && name !== 'size');
  return names
    .sort()
    .map((name) => `${name}=${formatNumber(logs[name])} `)
    .join('');
}

/** Reports `fit` when `verbose` is 1: two lines an epoch on stdout, and a bar on stderr if that is a terminal. */
export class ProgbarLogger extends CustomCallback {
  private epochStart = 0;
  private lastBatchEnd = 0;
  private lastDrawn = 0;
  private batches = 0;

  constructor() {
    super({
      onEpochBegin: (epoch) => this.beginEpoch(epoch),
      onBatchEnd: (_, logs) => this.endBatch(logs),
      onEpochEnd: (_, logs) => this.endEpoch(logs),
    });
  }

  /** A dataset need not know its length. */
  private get counts(): { samples?: number; batchSize: number; steps?: number } {
    return this.params as never;
  }

  private beginEpoch(epoch: number): void {
    console.log(`Epoch ${epoch + 1} / ${this.params.epochs}`);
    this.epochStart = this.lastBatchEnd = performance.now();
    this.batches = 0;
  }

  private endBatch(logs?: Logs): void {
    this.batches++;
    this.lastBatchEnd = performance.now();
    if (!process.stderr.isTTY || this.lastBatchEnd - this.lastDrawn < REDRAW_MS) return;
    this.lastDrawn = this.lastBatchEnd;
    const { columns } = process.stderr;
    process.stderr.write(CLEAR_LINE + `${this.progress(columns >> 1)} ${formatLogs(logs)}`.slice(0, columns - 1));
  }

  private progress(width: number): string {
    const { samples, batchSize, steps } = this.counts;
    const total = samples == null ? steps : Math.ceil(samples / batchSize);
    if (total == null) return `batch ${this.batches}`;
    const done = Math.min(1, this.batches / total);
    const secondsLeft = ((this.lastBatchEnd - this.epochStart) * (1 / done - 1)) / 1000;
    return `eta=${secondsLeft.toFixed(1)} ${'>'.padStart(Math.round(done * width), '=').padEnd(width, '-')}`;
  }

  private endEpoch(logs?: Logs): void {
    if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
    const ms = this.lastBatchEnd - this.epochStart;
    const microsPerStep = (1000 * ms) / (this.counts.samples ?? this.batches);
    console.log(`${ms.toFixed(0)}ms ${microsPerStep.toFixed(0)}us/step - ${formatLogs(logs)}`);
  }
}

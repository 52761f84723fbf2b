// A variable takes a value before the engine has computed it. If the job then fails, the variable gets its old one back.
import type { Tensor, TensorInfo, Variable } from '@tensorflow/tfjs-core';
import { makeTensor, outermostScope } from '../tfjs/engine';
import type { TensorData, Storage } from './storage';

interface Change {
  before: TensorData;
  after: TensorData;
}

/** The assignments that one job computes. */
interface JobChanges {
  ticket: number;
  changes: Map<Variable, Change>;
}

export class Journal {
  /** Oldest first. */
  private readonly queued: JobChanges[] = [];
  private open = new Map<Variable, Change>();
  private scope: unknown = undefined;
  private paused = false;

  /** `compute` throws what keeps these values from being computed. */
  constructor(
    private readonly storage: Storage,
    private readonly compute: (values: TensorInfo[]) => void,
  ) {}

  /** The newest job whose assignments are still in doubt, or 0. */
  get lastTicket(): number {
    return this.queued.at(-1)?.ticket ?? 0;
  }

  /** Whether the assignment may have to be undone: its value is pending, or an earlier one in its scope was. */
  concerns(value: Tensor): boolean {
    const scope = outermostScope();
    const joins = this.open.size > 0 && scope !== undefined && scope === this.scope;
    return !this.paused && (joins || this.storage.find(value.dataId)?.pending === true);
  }

  /** Records an assignment that is about to be made, and pins the old value. */
  note(variable: Variable, before: TensorData, after: TensorData): void {
    this.scope = outermostScope();
    const known = this.open.get(variable);
    // A value that the program has set in between does not depend on the job, and so is the one to go back to.
    if (known?.after === before) {
      known.after = after;
      return;
    }
    if (known !== undefined) this.storage.unpin(known.before);
    before.pins++;
    this.open.set(variable, { before, after });
  }

  /** What has been assigned so far is computed by the job with this ticket. */
  close(ticket: number): void {
    if (this.open.size === 0) return;
    this.queued.push({ ticket, changes: this.open });
    this.open = new Map();
  }

  /** The jobs up to this ticket have run. If one has failed, this undoes it and all after it, and throws its error. */
  confirm(ticket: number): void {
    while (this.queued.length > 0 && this.queued[0].ticket <= ticket) {
      try {
        this.computeValuesOf(this.queued[0]);
      } catch (error) {
        this.undoAll();
        throw error;
      }
      this.forget(this.queued.shift() as JobChanges);
    }
  }

  /** Runs `work` without recording its assignments, for a caller that takes them back itself. */
  whilePaused<T>(work: () => T): T {
    const outer = this.paused;
    this.paused = true;
    try {
      return work();
    } finally {
      this.paused = outer;
    }
  }

  clear(): void {
    this.close(Infinity);
    this.queued.splice(0).forEach((job) => this.forget(job));
  }

  /** Computes the new values that are still in use, by their variables or as a later job's values to go back to. */
  private computeValuesOf({ changes }: JobChanges): void {
    const values = [];
    for (const [{ shape, dtype }, { after }] of changes) {
      if (after.pending && after.refs + after.pins > 0) values.push({ dataId: after, shape, dtype });
    }
    if (values.length === 0) return;
    for (const { dataId } of values) this.storage.revive(dataId);
    try {
      this.compute(values);
      for (const { dataId } of values) dataId.pending = false;
    } finally {
      for (const { dataId } of values) if (--dataId.refs === 0) this.storage.remove(dataId);
    }
  }

  private undoAll(): void {
    this.close(Infinity);
    this.whilePaused(() => {
      for (const { changes } of [...this.queued].reverse()) {
        changes.forEach(({ before, after }, variable) => {
          if (variable.isDisposed || this.storage.find(variable.dataId) !== after) return;
          this.storage.revive(before);
          const old = makeTensor({ dataId: before, shape: variable.shape, dtype: variable.dtype });
          variable.assign(old);
          old.dispose();
        });
      }
    });
    this.clear();
  }

  private forget({ changes }: JobChanges): void {
    changes.forEach(({ before }) => this.storage.unpin(before));
  }
}

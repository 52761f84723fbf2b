import type { Engine } from '../engine/engine';
import { activeTape, outermostScope } from '../tfjs/engine';
import type { Journal } from './journal';

/** Recorded kernels after which a program that reads nothing has its work queued all the same. */
export const KERNELS_PER_JOB = 256;
/** Jobs that may wait for an asynchronous read before this thread runs the oldest. */
const BACKLOG = 8;

/**
 * Decides where one plan ends, and which thread runs it.
 *
 * JavaScript holds every intermediate tensor until its scope ends, and what is held cannot be fused away. So work is
 * cut into jobs between outermost scopes, when only results and variables are left. A job runs when something reads: on
 * this thread for `dataSync`, and on another for `data`.
 */
export class Scheduler {
  private recorded = 0;
  private variableChanged = false;
  private scope: unknown = undefined;
  private tape: unknown = undefined;
  private queued = 0;
  /** The last ticket that some thread has taken on. */
  private claimed = 0;
  private background = Promise.resolve();
  private backgroundJobs = 0;

  constructor(
    private readonly engine: Engine,
    private readonly journal: Journal,
  ) {}

  /** Called before work is recorded, with its size in kernels. It may first end the previous job. */
  record(kernels: number): void {
    const scope = outermostScope();
    const tape = activeTape();
    // A gradient's forward and backward passes are two scopes, but one step.
    const sameStep = (scope !== undefined && scope === this.scope) || (tape !== undefined && tape === this.tape);
    this.scope = scope;
    this.tape = tape;
    if (!sameStep && (this.variableChanged || this.recorded >= KERNELS_PER_JOB)) this.endStep();
    this.recorded += kernels;
  }

  /** A variable has taken a value that is still to be computed. That makes the scope a training step. */
  noteVariableChange(): void {
    this.variableChanged = true;
  }

  /**
   * Runs earlier training steps before a new assignment, so that their failure is thrown here and undoes no later step.
   */
  prepareAssignment(): void {
    const { lastTicket } = this.journal;
    if (lastTicket > 0 && this.backgroundJobs === 0) this.drain(lastTicket);
  }

  /** Runs the queued jobs before a synchronous read, which would otherwise compute parts of them separately. */
  prepareRead(): void {
    this.record(0);
    if (this.scope === undefined || (this.variableChanged && this.tape === undefined)) this.flush();
    this.drain(this.queued);
  }

  /** Computes every pending tensor that JavaScript holds. */
  settle(): void {
    this.drain(this.flush());
  }

  /** Like `settle`, but on another thread, once the caller's scopes have ended. */
  async settleAsync(): Promise<void> {
    await undefined;
    await this.drainAsync(this.flush());
  }

  flush(): number {
    this.recorded = 0;
    this.variableChanged = false;
    this.queued = this.engine.flush();
    this.journal.close(this.queued);
    return this.queued;
  }

  /** Background drains are chained, since jobs run in order and a second drain would only block a thread. */
  async drainAsync(ticket: number): Promise<void> {
    if (ticket > this.claimed) {
      this.claimed = ticket;
      const run = () => this.engine.drainAsync(ticket).finally(() => this.backgroundJobs--);
      this.background = this.backgroundJobs++ === 0 ? run() : this.background.then(run);
    }
    await this.background;
    this.journal.confirm(ticket);
  }

  private drain(ticket: number): void {
    this.engine.drain(ticket);
    this.claimed = Math.max(this.claimed, ticket);
    this.journal.confirm(ticket);
  }

  private endStep(): void {
    // The newest step is left for a read that may be on its way. A busy thread is not worth waiting for.
    const left = this.variableChanged && this.backgroundJobs === 0 ? 1 : BACKLOG;
    const due = this.flush() - left;
    if (due > this.claimed) this.drain(due);
  }
}

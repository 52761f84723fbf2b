// Skips TF.js's front end for as long as it would record the same ops. The engine keeps the plans.
import { tidy, type Tensor } from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import { rulesInForce } from '../backend/register';
import type { NativeObject } from '../engine/native_object';
import { withValues } from '../tfjs/engine';
import { Snapshot, type Purpose } from '../tfjs/snapshot';
import { randomKey, withMasksFrom } from './dropout';

type Body = (inputs: Tensor[]) => Tensor[];

export interface ReplayOptions {
  purpose: Purpose;
  /** All that the body reads, but for its inputs. */
  roots(): Record<string, unknown>;
  /** A reason not to replay, if there is one. It is asked whenever one of the roots has changed. */
  obstacle?(): string | undefined;
  /** Whether the ops become part of the caller's, and not a plan of their own. */
  inline?: boolean;
}

export class Replay {
  private readonly function: NativeObject;
  private snapshot: Snapshot | undefined;
  /** The body's side effects: which variables it assigns, and how many masks it draws. All traces agree on these. */
  private assigned: number[] = [];
  private masks = 0;

  constructor(
    readonly backend: WeftBackend,
    private readonly options: ReplayOptions,
  ) {
    this.function = backend.create('MakeFunction', { inline: options.inline });
  }

  /** Must be called before each `run`. Says why the body has to run op by op instead. */
  findObstacle(takesGradient: boolean): string | undefined {
    const { kernel, gradient } = rulesInForce();
    if (kernel) return `the program has replaced the kernel ${kernel}`;
    if (gradient && takesGradient) return `the program has replaced the gradient of ${gradient}`;
    if (!this.snapshot?.holds()) {
      this.forget();
      this.snapshot = new Snapshot(this.options.roots, this.options.purpose);
      this.snapshot.obstacle ??= this.options.obstacle?.();
    }
    return this.snapshot.obstacle;
  }

  /** Undefined if the engine has to see each op. */
  run(inputs: Tensor[], body: Body): Tensor[] | undefined {
    const { variables } = this.snapshot as Snapshot;
    const operands = inputs.concat(variables);
    if (this.options.purpose !== 'train') {
      return this.call(operands) ?? (this.trace(operands, inputs.length, body) ? this.call(operands) : undefined);
    }
    return tidy(() => {
      const drawn = this.masks;
      const key = randomKey(drawn);
      let outputs = this.call([...operands, key]);
      if (outputs === undefined && this.trace([...operands, key], inputs.length, body)) {
        outputs = this.call([...operands, this.masks > drawn ? randomKey(this.masks - drawn) : key]);
      }
      const { assigned } = this;
      outputs?.splice(outputs.length - assigned.length).forEach((value, i) => variables[assigned[i]].assign(value));
      return outputs;
    });
  }

  release(): void {
    this.function.release();
  }

  private forget(): void {
    this.backend.invoke('ForgetTraces', { function: this.function });
    this.masks = 0;
  }

  private call(inputs: Tensor[]): Tensor[] | undefined {
    const outputs = this.backend.invokeModel('CallTraced', { function: this.function }, { inputs });
    return outputs.length > 0 ? outputs : undefined;
  }

  /** Runs the body on placeholders: for its own `count` inputs, for the variables' values, and for any key. */
  private trace(inputs: Tensor[], count: number, body: Body): boolean {
    const { backend } = this;
    const { variables } = this.snapshot as Snapshot;
    return tidy(() => {
      backend.scheduler.record(0);
      const { object: trace, tensors } = backend.invoke('OpenTrace', { function: this.function }, { inputs });
      if (trace === undefined) return false;
      try {
        const placeholders = backend.toTensors(tensors);
        const [key] = placeholders.splice(count + variables.length);
        const values = placeholders.splice(count);
        let results: Tensor[] = [];
        const masks = withMasksFrom(key, () => {
          results = backend.journal.whilePaused(() => withValues(variables, values, () => body(placeholders)));
        });

        const isAssigned = (i: number) => values[i].dataId !== tensors[count + i].dataId;
        const assigned = [...values.keys()].filter(isAssigned);
        if (masks !== this.masks || `${assigned}` !== `${this.assigned}`) this.forget();
        [this.assigned, this.masks] = [assigned, masks];
        const weights = [...values.keys()].flatMap((i) => (isAssigned(i) ? [] : [count + i]));
        const outputs = [...results, ...assigned.map((i) => values[i])];
        backend.invoke('CloseTrace', { trace, function: this.function, weights }, { outputs });
        return true;
      } finally {
        trace.release();
      }
    });
  }
}

// Turns what JavaScript does to tensors into a function of the engine, which keeps a plan for each set of input shapes.
import { tidy, type Tensor } from '@tensorflow/tfjs-core';
import type { WeftBackend } from '../backend/backend';
import type { NativeObject } from '../engine/native_object';

export class TracedFunction {
  private readonly function: NativeObject;

  constructor(private readonly backend: WeftBackend) {
    this.function = backend.create('MakeFunction', {});
  }

  /** Undefined if the engine has no trace for inputs like these, under its present settings. */
  call(inputs: Tensor[]): Tensor[] | undefined {
    const outputs = this.backend.invokeModel('CallTraced', { function: this.function }, { inputs });
    return outputs.length > 0 ? outputs : undefined;
  }

  /** False if `body` reads a value. If something else is wrong, running it op by op says what. */
  trace(inputs: Tensor[], body: (standIns: Tensor[]) => Tensor[]): boolean {
    const { backend } = this;
    return tidy(() => {
      backend.scheduler.record(0);
      try {
        backend.calls.trace(this.function, inputs, (standIns) => body(backend.toTensors(standIns)));
        return true;
      } catch {
        return false;
      }
    });
  }

  release(): void {
    this.function.release();
  }
}

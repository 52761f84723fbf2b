import type { Engine } from './engine';

const collected = new FinalizationRegistry<() => void>((release) => release());

const releaser = (engine: Engine, handle: number) => () => engine.release(handle);

/** A model, a function or a file in the engine. It goes with `release`, or with the garbage. */
export class NativeObject {
  private released = false;

  constructor(
    private readonly engine: Engine,
    private readonly id: number,
  ) {
    collected.register(this, releaser(engine, id), this);
  }

  get handle(): number {
    if (this.released) throw new Error('The object has been disposed.');
    return this.id;
  }

  release(): void {
    if (this.released) return;
    this.released = true;
    collected.unregister(this);
    this.engine.release(this.id);
  }
}

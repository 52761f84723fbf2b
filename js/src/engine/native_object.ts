import type { Engine } from './engine';

/** What the finalizer needs. It has a flag, since registering with an unregister token costs several times as much. */
interface Hold {
  engine: Engine;
  id: number;
  released: boolean;
}

function release(hold: Hold): void {
  if (hold.released) return;
  hold.released = true;
  hold.engine.release(hold.id);
}

const collected = new FinalizationRegistry(release);

/** A model, a function or a file in the engine. It is freed by `release`, or by the garbage collector. */
export class NativeObject {
  private readonly hold: Hold;

  constructor(engine: Engine, id: number) {
    collected.register(this, (this.hold = { engine, id, released: false }));
  }

  get handle(): number {
    if (this.hold.released) throw new Error('The object has been disposed.');
    return this.hold.id;
  }

  release(): void {
    release(this.hold);
  }
}

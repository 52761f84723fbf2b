// The functions that a module imports through src/platform/wasm/host.h. Each thread has its own.
import type { Heap } from './heap';

export type HostFunctions = Record<string, (...words: number[]) => unknown>;

/** A result or a message, which waits here until C++ has made room for it. */
export class Reply {
  private parts: Uint8Array[] = [];

  constructor(private readonly heap: Heap) {}

  set(parts: string | Uint8Array | (string | Uint8Array)[]): void {
    this.parts = (Array.isArray(parts) ? parts : [parts]).map((part) =>
      typeof part === 'string' ? new TextEncoder().encode(part) : part,
    );
  }

  /** Gives a status, since an exception must not pass through C++. */
  attempt(work: () => unknown, describe = (error: Error) => error.message): number {
    try {
      work();
      return 0;
    } catch (error) {
      this.set(describe(error as Error));
      return 1;
    }
  }

  functions(): HostFunctions {
    return {
      replySize: () => this.parts.reduce((total, part) => total + part.length, 0),
      takeReply: (pointer) => {
        for (const part of this.parts.splice(0)) {
          this.heap.bytes(pointer, part.length).set(part);
          pointer += part.length;
        }
      },
    };
  }
}

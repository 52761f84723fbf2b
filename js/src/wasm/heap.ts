const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** The module's memory. Pointers from 2 GiB up reach JavaScript as negative numbers, so each goes through `>>> 0`. */
export class Heap {
  private buffer: ArrayBufferLike;
  private wordView: Uint32Array;
  private doubleView: Float64Array;

  constructor(readonly memory: WebAssembly.Memory) {
    this.buffer = memory.buffer;
    this.wordView = new Uint32Array(this.buffer);
    this.doubleView = new Float64Array(this.buffer);
  }

  word(pointer: number): number {
    return this.reach(pointer, 4).wordView[pointer >>> 2];
  }

  setWord(pointer: number, value: number): void {
    this.reach(pointer, 4).wordView[pointer >>> 2] = value;
  }

  /** All of memory as doubles, up to at least `count` from `pointer`. */
  doubles(pointer: number, count: number): Float64Array {
    return this.reach(pointer, 8 * count).doubleView;
  }

  bytes(pointer: number, count: number): Uint8Array {
    return new Uint8Array(this.reach(pointer, count).buffer, pointer >>> 0, count >>> 0);
  }

  /** Most of the web's interfaces refuse shared memory. */
  copy(pointer: number, count: number): Uint8Array<ArrayBuffer> {
    return this.bytes(pointer, count).slice();
  }

  copyWords(pointer: number, count: number): Uint32Array {
    return this.reach(pointer, 4 * count).wordView.slice(pointer >>> 2, (pointer >>> 2) + count);
  }

  text(pointer: number, count: number): string {
    return decoder.decode(this.copy(pointer, count));
  }

  cString(pointer: number): string {
    this.reach(pointer, 1);
    return this.text(pointer, new Uint8Array(this.memory.buffer, pointer >>> 0).indexOf(0));
  }

  /** Views of shared memory stay valid when it grows, but do not grow with it. */
  private reach(pointer: number, bytes: number): this {
    if ((pointer >>> 0) + (bytes >>> 0) > this.wordView.length * 4) {
      // This thread may not have heard yet that another has grown it.
      if ((pointer >>> 0) + (bytes >>> 0) > this.memory.buffer.byteLength) this.memory.grow(0);
      this.buffer = this.memory.buffer;
      this.wordView = new Uint32Array(this.buffer);
      this.doubleView = new Float64Array(this.buffer);
    }
    return this;
  }
}

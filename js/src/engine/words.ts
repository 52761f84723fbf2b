/** `weft_argument` in the C interface. */
export const ABSENT = 0;
export const NUMBERS = 1;
export const TEXT = 2;
export const TENSORS = 3;
export const OBJECT = 4;

const encoder = new TextEncoder();
const LAST_ASCII = 0x7f;

/** Builds the arguments of one call after another in the same buffer. */
export class WordWriter {
  words = new Float64Array(256);
  length = 0;
  private argumentStart = 0;

  push(word: number): void {
    if (this.length === this.words.length) {
      const larger = new Float64Array(2 * this.length);
      larger.set(this.words);
      this.words = larger;
    }
    this.words[this.length++] = word;
  }

  /** The words between this and `end` are one argument. */
  begin(kind: number): void {
    this.push(kind);
    this.push(0);
    this.argumentStart = this.length;
  }

  end(): void {
    this.words[this.argumentStart - 1] = this.length - this.argumentStart;
  }

  tensor(handle: number, shape: readonly number[]): void {
    this.push(handle);
    this.push(shape.length);
    for (const size of shape) this.push(size);
  }

  /** As UTF-8. ASCII is copied directly, since kernels pass short names such as 'same' and encoding allocates. */
  text(text: string): void {
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (code > LAST_ASCII) return encoder.encode(text.slice(i)).forEach((byte) => this.push(byte));
      this.push(code);
    }
  }

  /** A number, a boolean, or nested lists of them. Anything else becomes NaN, which the engine refuses as a size. */
  numbers(value: unknown): void {
    if (typeof value !== 'object' || value === null) return this.push(Number(value));
    const list = value as ArrayLike<unknown>;
    if (list.length === undefined) return this.push(NaN);
    for (let i = 0; i < list.length; i++) this.numbers(list[i]);
  }
}

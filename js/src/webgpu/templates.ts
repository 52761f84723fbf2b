// The engine writes sizes into its shaders, which makes them quick to run, and many. A compile takes as long as a
// hundred runs. So shaders that differ only in their numbers can share one, which reads those numbers from a buffer.

/** Matches a u32 literal, or else a stretch in which WGSL allows only constants. */
const LITERAL = /(?:\bconst |\bvar<|\barray<)[^;]*;|@\w+\([^)]*\)|\bcase [^{]*|\b(\d+)u\b/g;
const HOLE = '#';

export interface ParsedShader {
  /** The source, with a hole for each number. */
  skeleton: string;
  numbers: number[];
}

export function parseShader(source: string): ParsedShader {
  const numbers: number[] = [];
  const named: string[] = [];
  const inlined = source
    .replace(/const size\d+ = (\d+u); /g, (_, literal: string) => (named.push(literal), ''))
    .replace(/\bsize(\d+)\b/g, (_, i: string) => named[Number(i)]);
  const skeleton = inlined.replace(LITERAL, (text, digits?: string) => {
    if (digits === undefined) return text;
    numbers.push(Number(digits));
    return HOLE;
  });
  return { skeleton, numbers };
}

/** The shaders of one skeleton. A number in which they have all agreed stays a literal. */
export class Template {
  private readonly varies: boolean[];
  private cachedSource: string | undefined;

  constructor(private readonly first: ParsedShader) {
    this.varies = first.numbers.map(() => false);
  }

  /** Whether it has met more than one shader. */
  get isShared(): boolean {
    return this.varies.includes(true);
  }

  /** A shader that serves all so far. Its last binding has the numbers of `argumentsOf`. */
  get source(): string {
    return (this.cachedSource ??= this.print());
  }

  admit({ numbers }: ParsedShader): void {
    numbers.forEach((number, i) => {
      if (this.varies[i] || number === this.first.numbers[i]) return;
      this.varies[i] = true;
      this.cachedSource = undefined;
    });
  }

  argumentsOf({ numbers }: ParsedShader): number[] {
    return numbers.filter((_, i) => this.varies[i]);
  }

  private print(): string {
    const { skeleton, numbers } = this.first;
    let [hole, count] = [0, 0];
    const text = skeleton.replaceAll(HOLE, () => {
      const i = hole++;
      return this.varies[i] ? `shared_sizes[${count >> 2}][${count++ & 3}]` : `${numbers[i]}u`;
    });
    const binding = skeleton.split('@binding').length - 1;
    // `main` must mention the binding, since an automatic layout leaves out any that the entry point does not reach.
    const mentioned = text.replace(/fn main\([^{]*\{/, '$& _ = &shared_sizes;');
    return `${mentioned}\n@group(0) @binding(${binding}) var<uniform> shared_sizes: array<vec4u, ${Math.ceil(count / 4)}>;`;
  }
}

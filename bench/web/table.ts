import type { Timing } from './workloads';

/** Prints each comparison as it comes, and then their geometric mean. */
export class Table {
  private readonly ratios: number[] = [];

  constructor(peer: string, weft: string) {
    this.print('ms', peer, weft, 'ratio', `first, ${peer}`, `first, ${weft}`, '');
  }

  /** A string is the message with which the peer failed. */
  add(name: string, peer: Timing | string, weft: Timing, note = ''): void {
    if (typeof peer === 'string') return this.print(name, '-', weft.ms, '-', '-', weft.firstMs, peer.slice(0, 100));
    this.ratios.push(peer.ms / weft.ms);
    this.print(name, peer.ms, weft.ms, peer.ms / weft.ms, peer.firstMs, weft.firstMs, note);
  }

  end(): void {
    const logarithms = this.ratios.reduce((total, ratio) => total + Math.log(ratio), 0);
    if (this.ratios.length > 0) this.print('geomean', '', '', Math.exp(logarithms / this.ratios.length), '', '', '\n');
  }

  private print(name: string, ...cells: (string | number)[]): void {
    const widths = [10, 12, 7, 15, 19, 0];
    const texts = cells.map((cell, i) => (typeof cell === 'number' ? cell.toFixed(2) : cell).padStart(widths[i]));
    console.log([name.padEnd(20), ...texts].join(' '));
  }
}

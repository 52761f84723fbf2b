// Reads the tables that the peer timers print.

/** A figure for each program that ran. */
export type Figures = Record<string, number>;

export interface TimingRow {
  model: string;
  ms: Figures;
  /** The range of the rounds over their median, in percent. */
  spread: number;
}

export interface TimingTable {
  threads: number;
  programs: string[];
  rows: TimingRow[];
}

export interface StartRow {
  model: string;
  ms: Figures;
  megabytes: Figures;
}

/** The cells of the table under a title, starting with its header. It ends at an empty line. */
function cellsUnder(text: string, title: string): string[][] {
  const lines = text.split('\n');
  const first = lines.findIndex((line) => line.startsWith(title)) + 1;
  if (first === 0) throw new Error(`no table titled "${title}" in:\n${text}`);
  return lines.slice(first, lines.indexOf('', first)).map((line) => line.trim().split(/\s+/));
}

function figures(programs: string[], cells: string[], part = 0): Figures {
  const pairs = programs.map((program, i) => [program, Number(cells[i].split('/')[part])] as const);
  return Object.fromEntries(pairs.filter(([, value]) => Number.isFinite(value)));
}

export function parseTimings(text: string, threads: number): TimingTable {
  const [[, ...columns], ...rows] = cellsUnder(text, 'ms per ');
  const programs = columns.slice(0, columns.indexOf('spread'));
  return {
    threads,
    programs,
    rows: rows.map(([model, ...cells]) => ({
      model,
      ms: figures(programs, cells),
      spread: parseFloat(cells[programs.length]),
    })),
  };
}

export function parseStarts(text: string): StartRow[] {
  const [[, ...programs], ...rows] = cellsUnder(text, 'whole process');
  return rows.map(([model, ...cells]) => ({
    model,
    ms: figures(programs, cells),
    megabytes: figures(programs, cells, 1),
  }));
}

/** The peer with the smallest figure, and that figure. */
export function bestPeer(values: Figures): [string, number] {
  const peers = Object.entries(values).filter(([program]) => program !== 'weft');
  return peers.reduce((best, peer) => (peer[1] < best[1] ? peer : best));
}

/** Above 1, weft is ahead. */
export const lead = (values: Figures) => bestPeer(values)[1] / values.weft;

export function geometricMeanLead(table: TimingTable): number {
  return Math.exp(table.rows.reduce((sum, row) => sum + Math.log(lead(row.ms)), 0) / table.rows.length);
}

// What a run measures, and the ratios that follow from it.
import { geometricMean } from './statistics';

/** A figure for each program that ran. */
export type Figures = Record<string, number>;

export interface TimingRow {
  model: string;
  ms: Figures;
  /** The spread of the rounds, for weft or the best peer, whichever is wider. */
  spread: number;
  /** Why a peer has no figure. */
  failures: Record<string, string>;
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

export interface KernelFigures {
  peakFlops: number;
  matmulFlops: number;
  bestMatmulFlops: number;
  eagerNanoseconds: number;
}

export interface Results {
  kernels: KernelFigures;
  inference: TimingTable[];
  training: TimingTable[];
  starts: StartRow[];
  /** The floating-point operations of one inference. */
  modelFlops: Figures;
}

/** The peer with the smallest figure, and that figure. */
export function bestPeer(values: Figures): [string, number] {
  const peers = Object.entries(values).filter(([program]) => program !== 'weft');
  return peers.reduce((best, peer) => (peer[1] < best[1] ? peer : best));
}

/** Above 1, weft is ahead. */
export const lead = (values: Figures) => bestPeer(values)[1] / values.weft;

export const geometricMeanLead = ({ rows }: TimingTable) => geometricMean(rows.map(({ ms }) => lead(ms)));

// Takes all the measurements of a run.
import { join } from 'node:path';
import { onCores, type Command } from './commands';
import { measureKernels } from './kernels';
import { PeerProcess } from './peer_process';
import { INFERENCE_PEERS, TRAINING_PEERS, type Peers } from './peers';
import { expectedResults } from './prepare';
import { race, type Schedule } from './race';
import { bestPeer, type Results, type StartRow, type TimingTable } from './results';
import { measureStartUp } from './start_up';
import { WeftCommand } from './weft_command';

export interface Setup extends Schedule {
  published: string[];
  trained: string[];
  threadCounts: number[];
  /** The thread count of the start-up table and of the summary. */
  mainThreads: number;
  build: string;
  /** An empty folder for the programs' results. */
  scratch: string;
}

const MOST_START_UP_ROUNDS = 3;
/** A paused peer would otherwise outlive an interrupted run. */
const ENDS_WITH_PARENT = ['setpriv', '--pdeathsig', 'KILL'];

async function timeModels(setup: Setup, models: string[], peers: Peers, threads: number): Promise<TimingTable> {
  const start = (name: string, command: Command) =>
    new PeerProcess([...ENDS_WITH_PARENT, ...onCores(threads, command)], join(setup.scratch, name));
  const processes = Object.entries(peers).map(([name, command]) => [name, start(name, command(threads))] as const);
  const programs = { ...Object.fromEntries(processes), weft: new WeftCommand(setup.build, threads, setup.scratch) };
  try {
    const rows = [];
    for (const model of models) {
      const row = await race(model, expectedResults(model), programs, setup);
      const [peer, ms] = bestPeer(row.ms);
      console.error(`${model}, threads: ${threads}, weft ${row.ms.weft.toFixed(2)} ms, ${peer} ${ms.toFixed(2)} ms`);
      rows.push(row);
    }
    return { threads, programs: Object.keys(programs), rows };
  } finally {
    for (const [, peer] of processes) peer.close();
  }
}

/** Only the peers that gave the right results in `timings` take part. */
function timeStarts(setup: Setup, weft: WeftCommand, { threads, rows }: TimingTable): StartRow[] {
  console.error('Timing whole processes');
  const options = { threads, rounds: Math.min(setup.rounds, MOST_START_UP_ROUNDS), folder: setup.scratch };
  return rows.map(({ model, ms }) => {
    const commandOf = (name: string) => (name === 'weft' ? weft.inferOnce(model) : INFERENCE_PEERS[name](threads));
    return measureStartUp(model, Object.fromEntries(Object.keys(ms).map((name) => [name, commandOf(name)])), options);
  });
}

export async function measure(setup: Setup): Promise<Results> {
  const { published, trained, threadCounts, mainThreads } = setup;
  const [inference, training]: TimingTable[][] = [[], []];
  for (const threads of threadCounts) {
    if (published.length > 0) inference.push(await timeModels(setup, published, INFERENCE_PEERS, threads));
    if (trained.length > 0) training.push(await timeModels(setup, trained, TRAINING_PEERS, threads));
  }
  const weft = new WeftCommand(setup.build, mainThreads, setup.scratch);
  return {
    inference,
    training,
    starts: inference
      .filter(({ threads }) => threads === mainThreads)
      .flatMap((table) => timeStarts(setup, weft, table)),
    modelFlops: Object.fromEntries(published.map((model) => [model, weft.countFlops(model)])),
    kernels: measureKernels(setup.build, setup),
  };
}

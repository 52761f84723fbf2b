// Checks and times all programs on one model.
import { checkResults } from './check';
import type { Program } from './program';
import { bestPeer, type TimingRow } from './results';
import { median, spreadOf } from './statistics';

export interface Schedule {
  rounds: number;
  /** The length of one program's turn. */
  turnMs: number;
}

/** Long enough for JavaScript's compiler and for oneDNN's caches. */
const WARM_UP_TURNS = 3;

/** A peer that fails is left out, with its reason. If weft fails, or every peer, so does the race. */
export async function race(
  model: string,
  expected: Float32Array[],
  programs: Record<string, Program>,
  { rounds, turnMs }: Schedule,
): Promise<TimingRow> {
  const times = new Map(Object.keys(programs).map((name) => [name, [] as number[]]));
  const failures: TimingRow['failures'] = {};

  async function inTurn(first: number, action: (program: Program, times: number[]) => Promise<unknown>) {
    const running = [...times];
    for (const i of running.keys()) {
      const [name, own] = running[(first + i) % running.length];
      try {
        await action(programs[name], own);
      } catch (error) {
        const reason = (error as Error).message;
        if (name === 'weft') throw new Error(`weft failed on ${model}: ${reason}`);
        failures[name] = reason;
        times.delete(name);
      }
    }
  }

  await inTurn(0, async (program) => checkResults(await program.load(model), expected));
  await inTurn(0, (program) => program.medianMs(WARM_UP_TURNS * turnMs));
  // Each round starts with the next program, so that none always has the same place.
  for (let round = 0; round < rounds; round++)
    await inTurn(round, async (program, own) => own.push(await program.medianMs(turnMs)));
  if (times.size === 1) throw new Error(`every peer failed on ${model}: ${JSON.stringify(failures, null, 2)}`);

  const ms = Object.fromEntries([...times].map(([name, own]) => [name, median(own)]));
  const compared = [...times].filter(([name]) => name === 'weft' || name === bestPeer(ms)[0]);
  return { model, ms, spread: Math.max(...compared.map(([, own]) => spreadOf(own))), failures };
}

// The time and the peak memory of a whole process that loads a model and computes one result.
import { onCores, run, type Command } from './commands';
import { fileOf } from './models';
import type { StartRow } from './results';
import { median } from './statistics';

// Bash has the finer clock, and GNU time has the memory. Timing from Node would add the cost of forking Node.
const TIMED = ['bash', '-c', 'TIMEFORMAT=%3R; time /usr/bin/time --format "\\n%M" "$@"', 'bash'];

export function measureStartUp(
  model: string,
  commands: Record<string, Command>,
  { threads, rounds, folder }: { threads: number; rounds: number; folder: string },
): StartRow {
  const once = ([name, command]: [string, Command]) => {
    const timed = onCores(threads, ['env', 'LC_NUMERIC=C', ...TIMED, ...command]);
    const { stderr } = run(timed, { cwd: folder, input: name === 'weft' ? undefined : `load ${fileOf(model)}\n` });
    const [kilobytes, seconds] = stderr.trim().split('\n').slice(-2).map(Number);
    return { ms: 1000 * seconds, megabytes: kilobytes / 1024 };
  };
  const samples = Array.from({ length: rounds }, () => Object.entries(commands).map(once));
  const medians = (key: 'ms' | 'megabytes') =>
    Object.fromEntries(Object.keys(commands).map((name, i) => [name, median(samples.map((round) => round[i][key]))]));
  return { model, ms: medians('ms'), megabytes: medians('megabytes') };
}

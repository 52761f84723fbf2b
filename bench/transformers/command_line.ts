import { parseArgs } from 'node:util';
import { findJob } from './jobs';

function positiveInteger(flag: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${flag} takes a positive integer, and not '${text}'.`);
  return Number(text);
}

/** Reads `[JOB...] [--rounds N]`, and `[--threads N]...` too if `defaultThreads` is given. */
export function readArguments(defaultJobs: string[], defaultThreads?: number[]) {
  const { values, positionals } = parseArgs({
    options: { rounds: { type: 'string', default: '3' }, threads: { type: 'string', multiple: true } },
    allowPositionals: true,
  });
  if (values.threads && !defaultThreads) throw new Error('This benchmark does not take --threads.');
  return {
    jobs: (positionals.length > 0 ? positionals : defaultJobs).map(findJob),
    rounds: positiveInteger('rounds', values.rounds),
    threadCounts: values.threads?.map((text) => positiveInteger('threads', text)) ?? defaultThreads ?? [],
  };
}

/** Runs a program's `main`, and shows a failure as its message alone. */
export function start(main: () => Promise<void>): void {
  main().catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}

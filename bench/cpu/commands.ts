// Runs programs on a chosen number of cores.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

export type Command = string[];

function allowedCores(): number[] {
  const list = /^Cpus_allowed_list:\s*(.*)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '';
  return list.split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  });
}

/** Every program gets the last cores, since the first one tends to handle interrupts. */
export function onCores(count: number, command: Command): Command {
  return ['taskset', '--cpu-list', allowedCores().slice(-count).join(), ...command];
}

/** Throws if the command fails. What it writes to file descriptor 3, as a peer does, is dropped. */
export function run([program, ...args]: Command, options: { cwd?: string; input?: string } = {}) {
  const { error, status, signal, stdout, stderr } = spawnSync(program, args, {
    ...options,
    encoding: 'utf8',
    maxBuffer: Infinity,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  if (error !== undefined) throw error;
  if (status !== 0) throw new Error(`${[program, ...args].join(' ')} ended with ${signal ?? status}:\n${stderr}`);
  return { stdout, stderr };
}

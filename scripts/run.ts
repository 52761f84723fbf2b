import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

export const root = join(__dirname, '..');
export const dist = join(root, 'dist');

/** Everything goes to stderr, since `npm pack` prints its result to stdout. */
export function run(command: string, ...args: string[]): void {
  execFileSync(command, args, { cwd: root, stdio: ['ignore', process.stderr, process.stderr] });
}

export function outputOf(command: string, ...args: string[]): string {
  return execFileSync(command, args, {
    cwd: root,
    stdio: ['ignore', 'pipe', process.stderr],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
}

#!/usr/bin/env node
// `npx weft`: hands over to the native command.
import { spawn, type ChildProcess } from 'node:child_process';
import { nativeFile } from './node/native_files';

const PASSED_ON = ['SIGTERM', 'SIGHUP'] as const;

function fail({ message }: Error): never {
  console.error(`weft: ${message}`);
  process.exit(1);
}

function start(): ChildProcess {
  try {
    return spawn(nativeFile('weft'), process.argv.slice(2), { stdio: 'inherit' }).on('error', fail);
  } catch (error) {
    fail(error as Error);
  }
}

const command = start();
// A terminal sends Ctrl-C to both processes, and the command may have a checkpoint to write.
process.on('SIGINT', () => process.stdin.isTTY || process.platform === 'win32' || command.kill('SIGINT'));
for (const signal of PASSED_ON) process.on(signal, () => command.kill(signal));
command.on('exit', (status, signal) => {
  if (signal === null) process.exit(status ?? 1);
  process.removeAllListeners(signal).kill(process.pid, signal);
});

#!/usr/bin/env node
// `npx weft`: hands over to the native command.
import { spawn } from 'node:child_process';
import { nativeFile } from './node/native_files';

const PASSED_ON = ['SIGTERM', 'SIGHUP'] as const;

const command = spawn(nativeFile('weft'), process.argv.slice(2), { stdio: 'inherit' });
// A terminal sends Ctrl-C to both processes, and the command may have a checkpoint to write.
process.on('SIGINT', () => process.stdin.isTTY || command.kill('SIGINT'));
for (const signal of PASSED_ON) process.on(signal, () => command.kill(signal));
command.on('exit', (status, signal) => {
  if (signal === null) process.exit(status ?? 1);
  process.removeAllListeners(signal).kill(process.pid, signal);
});

// node_process.ts MODULE SETTINGS_JSON < TASK_JSON
// Runs one task on MODULE, which has onnxruntime-node's interface. The last line of output is the measurement.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { runTask } from './task';

/** Linux's own count. `maxRSS` would include what the parent held when it forked. */
function peakMb(): number | undefined {
  if (process.platform !== 'linux') return undefined;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]) / 1024;
}

const [entry, settings] = process.argv.slice(2);
const task = JSON.parse(readFileSync(0, 'utf8'));
void runTask(createRequire(__filename)(entry), task, JSON.parse(settings)).then((measurement) =>
  // A WebGPU device would keep the process alive.
  process.stdout.write(`\n${JSON.stringify({ ...measurement, peakMb: peakMb() })}`, () => process.exit()),
);

// The runtimes that run in a process of Node or Python.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import type { Runtime } from './compare';
import { CACHE, installNpm, installPython } from './cache';
import type { Settings } from './task';

/** A file of weft's built package. */
export function weftFile(name: string): string {
  const file = resolve(process.env.WEFT_DIST ?? join(__dirname, '../../dist'), name);
  if (!existsSync(file)) throw new Error(`There is no ${file}. Run \`make npm\`, or set WEFT_DIST.`);
  return file;
}

/** `command` reads the task from its input, and ends its output with the measurement. */
function processRuntime(name: string, command: string[], threads: number): Runtime {
  const env = { ...process.env, WEFT_THREADS: `${threads}`, OPENBLAS_NUM_THREADS: '1', ORT_DISABLE_TELEMETRY: '1' };
  const lastLine = (text: string) => text.trim().split('\n').at(-1) ?? '';
  return {
    name,
    async run(task) {
      const options = { input: JSON.stringify(task), env, encoding: 'utf8', maxBuffer: Infinity } as const;
      const { error, status, signal, stdout, stderr } = spawnSync(command[0], command.slice(1), options);
      if (status === 0) return JSON.parse(lastLine(stdout));
      throw new Error(stderr?.trim() || error?.message || `it ended with ${signal ?? status}`);
    },
  };
}

/** ONNX Runtime and weft. `prefix` goes before each command. */
export async function nodeRuntimes(settings: Settings, prefix: string[] = []): Promise<[Runtime, Runtime]> {
  const weft = weftFile('onnx_entry.js');
  const peer = await installNpm('onnxruntime-node', '1.30.0');
  // It is compiled beforehand, so that a TypeScript loader adds nothing to the measured memory.
  const outfile = join(CACHE, 'node_process.cjs');
  buildSync({ entryPoints: [join(__dirname, 'node_process.ts')], bundle: true, platform: 'node', outfile });
  const runtime = (name: string, entry: string) =>
    processRuntime(name, [...prefix, process.execPath, outfile, entry, JSON.stringify(settings)], settings.threads);
  return [runtime('ONNX Runtime', peer), runtime('weft', weft)];
}

export async function openVino(threads: number, prefix: string[]): Promise<Runtime> {
  const python = await installPython('openvino==2026.4.0', 'numpy==2.2.6');
  return processRuntime('OpenVINO', [...prefix, python, join(__dirname, 'openvino_process.py'), `${threads}`], threads);
}

// Times transformers on the CPU through weft/onnx, against ONNX Runtime and OpenVINO. It needs Linux and Python 3.
//
//   main.ts [JOB...] [--threads N]... [--rounds N]
//
// jobs.ts names the jobs. WEFT_DIST is the folder of weft's built package, if that is not dist.
import { readFileSync } from 'node:fs';
import { readArguments, start } from './command_line';
import { compare, type Comparison } from './compare';
import { nodeRuntimes, openVino } from './runtimes';

const JOBS = [
  'encode-128',
  'encode-512',
  'encode-varied',
  'encode-varied-int8',
  'decode',
  'decode-int8',
  'decode-int4',
];

/** What goes before a command to hold it to the first `count` cores that this process may use. */
function pinnedTo(count: number): string[] {
  const list = /Cpus_allowed_list:\s*(\S+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '';
  const cores = list.split(',').flatMap((span) => {
    const [first, last = first] = span.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  });
  if (cores.length < count) throw new Error(`${count} threads need as many cores, and there are ${cores.length}.`);
  return ['taskset', '--cpu-list', cores.slice(0, count).join(',')];
}

async function onThreads(threads: number): Promise<Comparison> {
  const prefix = pinnedTo(threads);
  const [onnxRuntime, weft] = await nodeRuntimes({ provider: 'cpu', threads, secondPass: false }, prefix);
  const peers = [onnxRuntime, await openVino(threads, prefix)];
  return {
    title: threads === 1 ? '1 thread' : `${threads} threads`,
    peers,
    weft,
    figures: ['ms', 'firstMs', 'peakMb'],
  };
}

start(async () => {
  const { jobs, rounds, threadCounts } = readArguments(JOBS, [1, 2]);
  const comparisons: Comparison[] = [];
  for (const threads of threadCounts) comparisons.push(await onThreads(threads));
  await compare(comparisons, jobs, rounds);
});

// Times transformers on the CPU through weft/onnx, against ONNX Runtime and OpenVINO. It needs Linux and Python 3.
//
//   main.ts [JOB...] [--threads N]... [--rounds N]
//
// jobs.ts names the jobs. WEFT_DIST is the folder of weft's built package, if that is not dist.
import { availableParallelism } from 'node:os';
import { onCores } from '../cpu/commands';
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

async function onThreads(threads: number): Promise<Comparison> {
  const cores = availableParallelism();
  if (threads > cores) throw new Error(`${threads} threads need as many cores, and there are ${cores}: see --threads.`);
  const prefix = onCores(threads, []);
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

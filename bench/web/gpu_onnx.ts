// Times the jobs of bench/transformers on the `webgpu` provider of weft/onnx, against ONNX Runtime's, under Node.
//
//   gpu_onnx.ts [JOB...] [--rounds N]
import { availableParallelism } from 'node:os';
import { readArguments, start } from '../transformers/command_line';
import { compare } from '../transformers/compare';
import { nodeRuntimes } from '../transformers/runtimes';

const JOBS = ['encode-128', 'encode-512', 'encode-varied', 'decode', 'decode-int4'];

start(async () => {
  const { jobs, rounds } = readArguments(JOBS);
  const [peer, weft] = await nodeRuntimes({ provider: 'webgpu', threads: availableParallelism(), secondPass: true });
  await compare([{ title: 'WebGPU', peers: [peer], weft, figures: ['ms', 'againMs', 'firstMs'] }], jobs, rounds);
});

// The figures of one core, from weft_kernel_bench.
import { join } from 'node:path';
import { onCores, run } from './commands';
import type { Schedule } from './race';
import type { KernelFigures } from './results';

const MATMUL = 'matmul/1024x1024x1024';
const EAGER_OP = 'small_eager_op';
/** The quickest run is reported too, and on a shared host it takes many to get an undisturbed one. */
const REPETITIONS_PER_ROUND = 10;

export function measureKernels(build: string, { rounds, turnMs }: Schedule): KernelFigures {
  const flags = [
    `filter=${MATMUL}|${EAGER_OP}`,
    'format=json',
    `repetitions=${REPETITIONS_PER_ROUND * rounds}`,
    `min_time=${turnMs / 1000}`,
  ];
  const command = [join(build, 'weft_kernel_bench'), ...flags.map((flag) => `--benchmark_${flag}`)];
  const { benchmarks } = JSON.parse(run(onCores(1, command)).stdout) as {
    benchmarks: { name: string; real_time: number; flops: number; peak: number; best: number }[];
  };
  const median = (name: string) => {
    const found = benchmarks.find((row) => row.name === `${name}_median`);
    if (found === undefined) throw new Error(`weft_kernel_bench gave no result for ${name}`);
    return found;
  };
  const [matmul, eager] = [median(MATMUL), median(EAGER_OP)];
  const peakFlops = matmul.flops / matmul.peak;
  const best = Math.max(...benchmarks.filter((row) => row.name === MATMUL).map((row) => row.best));
  return { peakFlops, matmulFlops: matmul.flops, bestMatmulFlops: best * peakFlops, eagerNanoseconds: eager.real_time };
}

// Runs the timers and the kernel benchmarks.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseStarts, parseTimings, type Figures, type StartRow, type TimingTable } from './timer_output';

export interface Setup {
  timers: string;
  peers: string;
  models: string;
  build: string;
  rounds: string;
  /** If not empty, the models to time. */
  only: string[];
}

export interface KernelFigures {
  peakFlops: number;
  matmulFlops: number;
  bestMatmulFlops: number;
  eagerNanoseconds: number;
}

export interface Results {
  kernels: KernelFigures;
  inference: TimingTable[];
  training: TimingTable[];
  starts: StartRow[];
  /** The floating-point operations of one inference. */
  modelFlops: Figures;
}

const THREAD_COUNTS = [1, 2];
const MATMUL = 'matmul/1024x1024x1024';
const EAGER_OP = 'small_eager_op';
const TRAINING_MODELS = ['mlp', 'convnet', 'lstm'];

function output(program: string, args: string[]): string {
  return execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

function measureKernels(build: string): KernelFigures {
  const flags = [`filter=${MATMUL}|${EAGER_OP}`, 'format=json', 'repetitions=50', 'min_time=0.2'];
  const { benchmarks } = JSON.parse(
    output(
      join(build, 'weft_kernel_bench'),
      flags.map((flag) => `--benchmark_${flag}`),
    ),
  ) as {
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

/** Uses the inputs that time-model has left beside its conversions. */
function countFlops(setup: Setup, model: string): number {
  const folder = join(setup.peers, 'converted', model);
  const job = JSON.parse(readFileSync(join(folder, 'job.json'), 'utf8')) as {
    model: string;
    inputs: { name: string }[];
  };
  const inputs = job.inputs.flatMap(({ name }, i) => ['--input', `${name}=${join(folder, `input${i}.npy`)}`]);
  const text = output(join(setup.build, 'weft'), ['bench', job.model, ...inputs, '--runs', '1', '--profile', '--json']);
  return (JSON.parse(text) as { kernels: { flops: number }[] }).kernels.reduce((sum, { flops }) => sum + flops, 0);
}

function runTimer(setup: Setup, timer: string, threads: number, args: string[]): string {
  const common = [
    '--threads',
    `${threads}`,
    '--rounds',
    setup.rounds,
    '--round-ms',
    '200',
    '--weft',
    join(setup.build, 'weft'),
  ];
  const text = output(join(setup.timers, timer), [setup.peers, ...args, ...common]);
  console.log(text);
  return text;
}

export function measure(setup: Setup): Results {
  const trained = setup.only.filter((model) => TRAINING_MODELS.includes(model));
  const inferred = setup.only.filter((model) => !TRAINING_MODELS.includes(model));
  const threadCounts = (models: string[]) => (setup.only.length === 0 || models.length > 0 ? THREAD_COUNTS : []);

  const kernels = measureKernels(setup.build);
  let starts: StartRow[] = [];
  const inference = threadCounts(inferred).map((threads) => {
    const timesStarts = threads === THREAD_COUNTS.at(-1);
    const text = runTimer(setup, 'time-model', threads, [
      setup.models,
      ...inferred,
      '--starts',
      timesStarts ? '1' : '0',
    ]);
    if (timesStarts) starts = parseStarts(text);
    return parseTimings(text, threads);
  });
  const training = threadCounts(trained).map((threads) =>
    parseTimings(runTimer(setup, 'time-training', threads, trained), threads),
  );
  const modelFlops = Object.fromEntries(starts.map(({ model }) => [model, countFlops(setup, model)]));
  return { kernels, inference, training, starts, modelFlops };
}

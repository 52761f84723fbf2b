// Lets runtimes take turns at jobs, checks their outputs, and prints a Markdown table.
import { geometricMean, median } from '../cpu/statistics';
import type { Job } from './jobs';
import type { Measurement, Task } from './task';

export interface Runtime {
  name: string;
  /** Runs the task in a new process. */
  run(task: Task): Promise<Measurement>;
}

export interface Comparison {
  title: string;
  /** The first is ONNX Runtime, whose outputs the others must match. */
  peers: Runtime[];
  weft: Runtime;
  /** The figures that get a column of ratios. */
  figures: Figure[];
}

const HEADINGS = { ms: 'Speed', againMs: 'The job again', firstMs: 'First result', peakMb: 'Peak memory' };
type Figure = keyof typeof HEADINGS;

/**
 * The most that outputs may differ, relative to their norm. An int8 model rounds each activation to 256 levels, so the
 * last bit of a sum can move a value by a whole level. The int4 model rounds its activations too.
 */
const TOLERANCES = { float32: 1e-4, int4: 0.1, int8: 0.1 };

const printRow = (...cells: string[]) => console.log(`| ${cells.join(' | ')} |`);

function relativeDistance(actual: number[], expected: number[]): number {
  if (actual.length !== expected.length) return Infinity;
  const norm = (values: number[]) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  return norm(actual.map((value, i) => value - expected[i])) / norm(expected);
}

/** Each runtime's rounds. A failure of ONNX Runtime or weft is thrown, and another peer's is added to `notes`. */
async function takeTurns({ peers, weft }: Comparison, job: Job, task: Task, rounds: number, notes: string[]) {
  const results = new Map([...peers, weft].map((runtime) => [runtime, [] as Measurement[]]));
  let expected: number[] | undefined;
  for (let round = 0; round < rounds; round++) {
    for (const [runtime, measurements] of results) {
      try {
        const measurement = await runtime.run(task);
        const distance = relativeDistance(measurement.samples, (expected ??= measurement.samples));
        if (!(distance <= TOLERANCES[job.form]))
          throw new Error(`its outputs are ${distance.toExponential(1)} from ${peers[0].name}'s`);
        measurements.push(measurement);
      } catch (cause) {
        const message = `${runtime.name} fails "${job.title}": ${(cause as Error).message}`;
        if (runtime === peers[0] || runtime === weft) throw new Error(message, { cause });
        notes.push(message);
        results.delete(runtime);
      }
    }
  }
  return results;
}

async function printTable(comparison: Comparison, tasks: [Job, Task][], rounds: number): Promise<string> {
  const { title, peers, weft, figures } = comparison;
  const runtimes = [...peers, weft];
  const headings = [...runtimes.map(({ name }) => `${name}, ms`), ...figures.map((figure) => HEADINGS[figure])];
  console.log(`### ${title}\n`);
  printRow('Job', ...headings);
  printRow('---', ...headings.map(() => '---:'));

  const notes: string[] = [];
  const rows: number[][] = [];
  for (const [job, task] of tasks) {
    const results = await takeTurns(comparison, job, task, rounds, notes);
    const figureOf = (runtime: Runtime, figure: Figure) =>
      median((results.get(runtime) ?? []).map((measurement) => measurement[figure] ?? NaN));
    const passed = peers.filter((peer) => results.has(peer));
    const ratios = figures.map((f) => Math.min(...passed.map((peer) => figureOf(peer, f))) / figureOf(weft, f));
    rows.push(ratios);
    const times = runtimes.map((runtime) => (results.has(runtime) ? figureOf(runtime, 'ms').toFixed(0) : 'fails'));
    printRow(job.title, ...times, ...ratios.map((ratio) => ratio.toFixed(2)));
  }
  const means = figures.map((_, column) => geometricMean(rows.map((ratios) => ratios[column])).toFixed(2));
  printRow('Geomean', ...runtimes.map(() => ''), ...means);
  console.log(['', ...notes.map((note) => `${note}\n`)].join('\n'));
  return `${title}: ${figures.map((figure, i) => `${HEADINGS[figure].toLowerCase()} ${means[i]}`).join(', ')}`;
}

export async function compare(comparisons: Comparison[], jobs: Job[], rounds: number): Promise<void> {
  const tasks: [Job, Task][] = [];
  for (const job of jobs) tasks.push([job, await job.model.task(job.form, job.lengths)]);
  const summaries: string[] = [];
  for (const comparison of comparisons) summaries.push(await printTable(comparison, tasks, rounds));
  console.log("A ratio is the best peer's figure over weft's, so weft leads above 1. The geometric means are:");
  for (const summary of summaries) console.log(`- ${summary}`);
}

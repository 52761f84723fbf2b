// `make bench`: times weft beside its peers on the CPU. docs/performance.md describes the method.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { drawChart } from './chart';
import { measure } from './measure';
import { ALL_MODELS, chooseModels } from './models';
import { describeResults, replaceGenerated, summarize } from './page';
import { prepare } from './prepare';
import type { Results } from './results';

const USAGE = `usage: make bench ARGS="[MODEL...] [options]"
  MODEL           by default all of: ${ALL_MODELS.join(' ')}
  --threads LIST  the thread counts (1,2)
  --rounds N      turns for each program, of which the median counts (5)
  --ms N          the length of a turn (200)
  --build DIR     holds weft and weft_kernel_bench (build)
  --write         put the results into docs/performance.md and docs/performance.svg`;
const README_THREADS = 2;

const root = join(__dirname, '..', '..');
const pagePath = join(root, 'docs', 'performance.md');

function wholeNumber(flag: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${flag} takes whole numbers from 1, not "${text}"`);
  return Number(text);
}

function readOptions() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      threads: { type: 'string', default: '1,2' },
      rounds: { type: 'string', default: '5' },
      ms: { type: 'string', default: '200' },
      build: { type: 'string', default: join(root, 'build') },
      write: { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  if (values.help) {
    console.log(USAGE);
    process.exit();
  }
  if (values.write && positionals.length > 0) throw new Error('--write replaces the tables, so it needs all models');
  const threadCounts = [...new Set(values.threads.split(',').map((text) => wholeNumber('--threads', text)))];
  const mostThreads = Math.max(...threadCounts);
  if (mostThreads > availableParallelism())
    throw new Error(
      `${mostThreads} threads need as many cores, and there are ${availableParallelism()}: see --threads`,
    );
  return {
    ...chooseModels(positionals),
    threadCounts,
    mainThreads: threadCounts.includes(README_THREADS) ? README_THREADS : mostThreads,
    rounds: wholeNumber('--rounds', values.rounds),
    turnMs: wholeNumber('--ms', values.ms),
    build: resolve(values.build),
    write: values.write,
  };
}

function writeDocs(results: Results): void {
  const chart = '![Best peer / weft for each model](performance.svg)';
  const vectors = /\bavx512f\b/.test(readFileSync('/proc/cpuinfo', 'utf8')) ? 'with' : 'without';
  const generated = [`Measured on: ${cpus()[0].model}, ${vectors} AVX-512.`, chart, describeResults(results)].join(
    '\n\n',
  );
  writeFileSync(pagePath, replaceGenerated(readFileSync(pagePath, 'utf8'), generated));
  writeFileSync(join(root, 'docs', 'performance.svg'), drawChart([...results.inference, ...results.training]));
}

async function main(): Promise<void> {
  const options = readOptions();
  if (process.platform !== 'linux' || process.arch !== 'x64') throw new Error('the peers need Linux on x86-64');
  await prepare(options.published, options.trained);

  const scratch = mkdtempSync(join(tmpdir(), 'weft-bench-'));
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

  const results = await measure({ ...options, scratch });
  console.log(`\n${describeResults(results)}\n`);
  if (options.write) writeDocs(results);
  console.log(summarize(results, options.mainThreads));
}

main().catch((error: Error) => {
  console.error(`bench: ${error.message}`);
  process.exitCode = 1;
});

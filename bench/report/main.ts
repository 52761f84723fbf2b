// Times weft beside its peers, and writes the results into docs/performance.md.
import { cpus } from 'node:os';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { drawChart } from './chart';
import { measure } from './measure';
import { describeResults, replaceGenerated } from './page';

const USAGE = `usage: npx tsx bench/report/main.ts TIMERS PEERS MODELS [options]
  TIMERS        the folder with the programs time-model and time-training
  PEERS         the folder in which their setup has installed the peers
  MODELS        the folder of models that time-model reads
  --build DIR   holds weft and weft_kernel_bench (default: build)
  --docs DIR    holds performance.md (default: docs)
  --rounds N    turns for each program, of which the median counts (default: 3)
  --only ID     time this model alone; may be repeated`;

const root = join(__dirname, '..', '..');
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    build: { type: 'string', default: join(root, 'build') },
    docs: { type: 'string', default: join(root, 'docs') },
    rounds: { type: 'string', default: '3' },
    only: { type: 'string', multiple: true, default: [] },
  },
});
if (positionals.length !== 3) {
  console.error(USAGE);
  process.exit(2);
}

const [timers, peers, models] = positionals.map((path) => resolve(path));
const pagePath = join(options.docs, 'performance.md');
replaceGenerated(readFileSync(pagePath, 'utf8'), ''); // A page without markers should fail before the long part.

const results = measure({
  timers,
  peers,
  models,
  build: resolve(options.build),
  rounds: options.rounds,
  only: options.only,
});
writeFileSync(join(options.docs, 'performance.svg'), drawChart([...results.inference, ...results.training]));
writeFileSync(pagePath, replaceGenerated(readFileSync(pagePath, 'utf8'), describeResults(results, cpus()[0].model)));
console.log(`wrote ${pagePath}`);

// A peer's side of the protocol in ../peer_process.ts.
import { readFileSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { median } from '../statistics';

export interface Loaded {
  work(): unknown;
  results: Float32Array[];
  dispose(): unknown;
}

async function medianMs({ work }: Loaded, budgetMs: number): Promise<number> {
  const times = [];
  for (let spent = 0; times.length === 0 || spent < budgetMs; spent += times[times.length - 1]) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}

export async function serve<Job>(load: (folder: string, job: Job) => Promise<Loaded>): Promise<void> {
  let loaded: Loaded | undefined;
  for await (const request of createInterface(process.stdin)) {
    const argument = request.slice(request.indexOf(' ') + 1);
    if (loaded !== undefined && request.startsWith('time ')) {
      writeSync(3, `${await medianMs(loaded, Number(argument))}\n`);
    } else {
      await loaded?.dispose();
      loaded = await load(argument, JSON.parse(readFileSync(join(argument, 'job.json'), 'utf8')));
      loaded.results.forEach((values, i) => writeFileSync(`${i}.bin`, values));
      writeSync(3, 'loaded\n');
    }
  }
}

// Times weft against TF.js's own back end in Chromium, each in a new page.
//
//   compare.ts MODELS LIST [NAME...] [--threads N] [--webgpu] [--ms N]
//
// A NAME is one in LIST (see cases.ts), or mlp, convnet or lstm for training. Without any, it runs them all.
import { parseArgs } from 'node:util';
import { readCases } from './cases';
import { openSession } from './session';
import { Table } from './table';
import { disagreement, TRAINED, type Timing } from './workloads';

const { values, positionals } = parseArgs({
  options: {
    threads: { type: 'string', default: '1' },
    webgpu: { type: 'boolean' },
    ms: { type: 'string', default: '1500' },
  },
  allowPositionals: true,
});
const [models, list, ...names] = positionals;
const [peer, weft] = values.webgpu ? ['webgpu', 'weft-webgpu'] : ['wasm', 'weft'];
const [threads, budgetMs] = [Number(values.threads), Number(values.ms)];
const messageOf = (error: Error) => error.message.split('\n')[0];

async function main(): Promise<void> {
  const session = await openSession(models);
  try {
    let table = new Table(peer, weft);
    for (const [name, task] of readCases(models, list, names)) {
      const measure = (backend: string) =>
        session.call(backend, threads, 'infer', `/models/${name}/model.json`, task, budgetMs);
      const [theirs, ours] = [await measure(peer).catch(messageOf), await measure(weft)];
      if (typeof theirs === 'string') table.add(name, theirs, ours.timing as Timing);
      else
        table.add(
          name,
          theirs.timing as Timing,
          ours.timing as Timing,
          ` differ by ${disagreement(ours.results, theirs.results).toExponential(0)}`,
        );
    }
    table.end();
    table = new Table(peer, weft);
    for (const name of TRAINED.filter((name) => names.length === 0 || names.includes(name))) {
      const measure = (backend: string) => session.call(backend, threads, 'train', name, budgetMs);
      table.add(`${name} step`, await measure(peer).catch(messageOf), await measure(weft));
    }
    table.end();
  } finally {
    await session.close();
  }
}

void main();

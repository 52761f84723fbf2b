// Times weft against TF.js's own back end in Chromium, each in a new page.
//
//   compare.ts [NAME...] [--threads N] [--webgpu | --webgl] [--ms N] [--count]
//
// A NAME is a model of `make bench`. Without any, it runs them all.
// `--count` gives WebGL's draws and texture fetches, in place of times.
import { parseArgs } from 'node:util';
import { chooseModels } from '../cpu/models';
import { MODELS } from '../cpu/places';
import { publishedCases } from './cases';
import { openSession } from './session';
import { Table } from './table';
import { disagreement, type Timing } from './workloads';

const { values, positionals: names } = parseArgs({
  options: {
    threads: { type: 'string', default: '1' },
    webgpu: { type: 'boolean' },
    webgl: { type: 'boolean' },
    count: { type: 'boolean' },
    ms: { type: 'string', default: '1500' },
  },
  allowPositionals: true,
});
const peer = values.webgpu ? 'webgpu' : values.webgl ? 'webgl' : 'wasm';
const weft = peer === 'wasm' ? 'weft' : `weft-${peer}`;
const { trained } = chooseModels(names);
const cases = publishedCases(names);
const [threads, budgetMs] = [Number(values.threads), Number(values.ms)];
const messageOf = (error: Error) => error.message.split('\n')[0];

type Session = Awaited<ReturnType<typeof openSession>>;

async function count(session: Session): Promise<void> {
  const inferred = cases.map(([name, task]) => [name, `/models/${name}/model.json`, task] as const);
  for (const [name, source, task] of [...inferred, ...trained.map((name) => [name, name, undefined] as const)]) {
    const measure = (backend: string) => session.call(backend, threads, 'count', source, task);
    const both = [await measure(peer), await measure(weft)];
    const millions = both.map(({ fetches }) => (fetches / 1e6).toFixed(1));
    console.log(
      `${name.padEnd(20)} draws ${both.map(({ draws }) => draws).join(' and ')}, million fetches ${millions.join(' and ')}`,
    );
  }
}

async function time(session: Session): Promise<void> {
  let table = new Table(peer, weft);
  for (const [name, task] of cases) {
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
  for (const name of trained) {
    const measure = (backend: string) => session.call(backend, threads, 'train', name, budgetMs);
    table.add(`${name} step`, await measure(peer).catch(messageOf), await measure(weft));
  }
  table.end();
}

void openSession(MODELS).then((session) => (values.count ? count : time)(session).finally(session.close));

// Times weft-webgpu against TF.js's WebGPU back end under Node, on the package `webgpu`. Each runs in its own process.
//
//   gpu.ts [NAME...] [--ms N]
//
// The arguments are those of compare.ts. It also counts the dispatches of a warm run.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import * as tf from '@tensorflow/tfjs';
import { chooseModels, fileOf, PUBLISHED } from '../cpu/models';
import { fromFolder } from '../model_folder';
import { publishedCases } from './cases';
import { Table } from './table';
import { disagreement, inference, time, training, type Timing, type Values } from './workloads';

interface Measured extends Timing {
  results: Values[];
  dispatches: number;
  adapter: string;
}

const { values, positionals: names } = parseArgs({
  options: { ms: { type: 'string', default: '1500' }, backend: { type: 'string' } },
  allowPositionals: true,
});

/** Gives a function that counts the dispatches so far. */
async function startPeer(): Promise<() => number> {
  const { create, globals } = await import('webgpu');
  Object.assign(globalThis, globals);
  Object.defineProperty(globalThis, 'navigator', { value: { gpu: create([]), userAgent: 'node' } });
  await import('@tensorflow/tfjs-backend-webgpu');
  if (!(await tf.setBackend('webgpu'))) throw new Error('The back end did not start.');
  const backend = tf.backend() as unknown as { recordAndSubmit(...args: unknown[]): void };
  const { recordAndSubmit } = backend;
  let dispatches = 0;
  backend.recordAndSubmit = (...args) => (dispatches++, recordAndSubmit.apply(backend, args));
  return () => dispatches;
}

async function startWeft(): Promise<() => number> {
  const entry = join(process.env.WEFT_DIST ?? join(__dirname, '../../dist'), 'webgpu_entry.js');
  await import(entry);
  if (!(await tf.setBackend('weft-webgpu'))) throw new Error('The back end did not start.');
  return () => Reflect.get(tf.backend(), 'counts').dispatches;
}

async function measure(backend: string, name: string): Promise<Measured> {
  const count = await (backend === 'webgpu' ? startPeer() : startWeft());
  const workload =
    name in PUBLISHED ? await inference(fromFolder(fileOf(name)), publishedCases([name])[0][1]) : training(name);
  const timing = await time(workload, Number(values.ms));
  const before = count();
  const steps = await workload.run();
  const results = workload.results.map((result) => ({ ...result, values: Array.from(result.values) }));
  return {
    ...timing,
    results,
    dispatches: Math.round((count() - before) / steps),
    adapter: Reflect.get(tf.backend(), 'adapter'),
  };
}

function measureApart(backend: string, name: string): Measured | string {
  const args = [...process.execArgv, process.argv[1], name, '--ms', values.ms, '--backend', backend];
  try {
    const output = execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe', maxBuffer: Infinity });
    return JSON.parse(output.slice(output.lastIndexOf('\n') + 1));
  } catch (error) {
    return /^\w*Error.*/m.exec(Reflect.get(error as object, 'stderr'))?.[0] ?? String(error);
  }
}

function compare(): void {
  const adapters = new Set<string>();
  for (const group of [publishedCases(names).map(([name]) => name), chooseModels(names).trained]) {
    const table = new Table('webgpu', 'weft-webgpu');
    for (const name of group) {
      const [theirs, ours] = [measureApart('webgpu', name), measureApart('weft-webgpu', name)];
      if (typeof ours === 'string') {
        console.log(`${name} failed on weft-webgpu: ${ours}`);
        process.exitCode = 1;
        continue;
      }
      adapters.add(ours.adapter);
      const note = (peer: Measured) =>
        ` dispatches ${peer.dispatches} and ${ours.dispatches}, differ by ${disagreement(ours.results, peer.results).toExponential(0)}`;
      table.add(name, theirs, ours, typeof theirs === 'string' ? '' : note(theirs));
    }
    table.end();
  }
  console.log('adapter:', ...adapters);
}

if (values.backend === undefined) compare();
else
  void measure(values.backend, names[0]).then((result) =>
    process.stdout.write(`\n${JSON.stringify(result)}`, () => process.exit()),
  );

// Times weft-webgpu against TF.js's WebGPU back end under Node, on the package `webgpu`. Each runs in its own process.
//
//   gpu.ts MODELS LIST [NAME...] [--ms N]
//
// The arguments are those of compare.ts. It also counts the dispatches of a warm run.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import * as tf from '@tensorflow/tfjs';
import { readCases } from './cases';
import { Table } from './table';
import { disagreement, inference, time, TRAINED, training, type Timing, type Values } from './workloads';

interface Measured extends Timing {
  results: Values[];
  dispatches: number;
  adapter: string;
}

const { values, positionals } = parseArgs({
  options: { ms: { type: 'string', default: '1500' }, backend: { type: 'string' } },
  allowPositionals: true,
});
const [models, list, ...names] = positionals;

function fromFolder(folder: string): tf.io.IOHandler {
  const read = (name: string) => readFileSync(join(folder, name));
  const readWeights = async (
    manifest: tf.io.WeightsManifestConfig,
  ): Promise<[tf.io.WeightsManifestEntry[], ArrayBuffer]> => [
    tf.io.getWeightSpecs(manifest),
    new Uint8Array(Buffer.concat(manifest.flatMap(({ paths }) => paths.map(read)))).buffer,
  ];
  return { load: () => tf.io.getModelArtifactsForJSON(JSON.parse(read('model.json').toString()), readWeights) };
}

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
  const workload = TRAINED.includes(name)
    ? training(name)
    : await inference(fromFolder(join(models, name)), readCases(models, list, [name])[0][1]);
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
  const args = [...process.execArgv, process.argv[1], models, list, name, '--ms', values.ms, '--backend', backend];
  try {
    const output = execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe', maxBuffer: Infinity });
    return JSON.parse(output.slice(output.lastIndexOf('\n') + 1));
  } catch (error) {
    return /^\w*Error.*/m.exec(Reflect.get(error as object, 'stderr'))?.[0] ?? String(error);
  }
}

function compare(): void {
  const adapters = new Set<string>();
  const trained = TRAINED.filter((name) => names.length === 0 || names.includes(name));
  for (const group of [readCases(models, list, names).map(([name]) => name), trained]) {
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

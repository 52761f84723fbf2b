// Times the `webgpu` provider of weft/onnx against ONNX Runtime's under Node. Each runs in its own process.
//
//   gpu_onnx.ts PEER [JOB...]
//
// PEER is the folder of the package onnxruntime-node. A job is a name from JOBS, with `-int8` or `-int4` if quantized.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type * as Ort from 'onnxruntime-common';
import { cacheNames, transformerModel, type Form, type Sizes } from '../../js/test/transformer_model';

const MINILM: Sizes = { layers: 6, width: 384, heads: 12, hidden: 1536, vocabulary: 30522, causal: false };
const DISTILGPT2: Sizes = { layers: 6, width: 768, heads: 12, hidden: 3072, vocabulary: 16384, causal: true };

/** The lengths of the calls: first those that warm up, and then those that are timed. */
const JOBS: Record<string, { sizes: Sizes; warm: number[]; timed: number[] }> = {
  'encode-128': { sizes: MINILM, warm: Array(200).fill(128), timed: Array(200).fill(128) },
  'encode-512': { sizes: MINILM, warm: Array(100).fill(512), timed: Array(100).fill(512) },
  'encode-varied': { sizes: MINILM, warm: lengths(30, 41), timed: lengths(100, 67) },
  decode: { sizes: DISTILGPT2, warm: [32, ...Array(63).fill(1)], timed: Array(128).fill(1) },
};

function lengths(count: number, step: number): number[] {
  return Array.from({ length: count }, (_, i) => 4 + (((i + 1) * step) % 253));
}

interface Measured {
  firstMs: number;
  /** The mean call, while warming up and after. */
  warmingMs: number;
  ms: number;
  last: number[];
}

const { values, positionals } = parseArgs({
  options: { runtime: { type: 'string' }, file: { type: 'string' } },
  allowPositionals: true,
});

function parseJob(name: string) {
  const [, kind, form = 'float32'] = /^(.*?)(?:-(int[48]))?$/.exec(name) as string[];
  if (!Object.hasOwn(JOBS, kind)) throw new Error(`The jobs are ${Object.keys(JOBS).join(', ')}, and not ${kind}.`);
  return { ...JOBS[kind], form: form as Form };
}

async function measure(ort: typeof Ort, file: string, job: string): Promise<Measured> {
  const { sizes, warm, timed } = parseJob(job);
  const caches = cacheNames(sizes);
  const onDevice = Object.fromEntries(caches.map((name) => [`present_${name}`, 'gpu-buffer' as const]));
  const session = await ort.InferenceSession.create(file, {
    executionProviders: ['webgpu'],
    ...(sizes.causal && { preferredOutputLocation: { result: 'cpu', ...onDevice } }),
  });
  const empty = () => new ort.Tensor('float32', [], [1, sizes.heads, 0, sizes.width / sizes.heads]);
  let past: Ort.Tensor[] = caches.map(empty);
  let position = 0;
  let last: Float32Array = new Float32Array(0);
  const times: number[] = [];
  for (const length of [...warm, ...timed]) {
    const ids = (of: (i: number) => number) =>
      new ort.Tensor(
        'int64',
        BigInt64Array.from({ length }, (_, i) => BigInt(of(position + i))),
        [1, length],
      );
    const feeds = { input_ids: ids((i) => (i * 7919) % sizes.vocabulary), position_ids: ids((i) => i) };
    const start = performance.now();
    const results = await session.run({
      ...feeds,
      ...Object.fromEntries(caches.map((name, i) => [`past_${name}`, past[i]])),
    });
    last = results.result.data as Float32Array;
    past.forEach((tensor) => tensor.dispose());
    past = caches.map((name) => results[`present_${name}`]);
    times.push(performance.now() - start);
    if (sizes.causal) position += length;
  }
  const mean = (list: number[]) => list.reduce((a, b) => a + b) / list.length;
  const [warmingMs, ms] = [times.slice(1, warm.length), times.slice(warm.length)].map(mean);
  return { firstMs: times[0], warmingMs, ms, last: Array.from(last.slice(-sizes.width)) };
}

function measureApart(runtime: string, file: string, job: string): Measured {
  const args = [...process.execArgv, process.argv[1], job, '--runtime', runtime, '--file', file];
  const output = execFileSync(process.execPath, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
  return JSON.parse(output.slice(output.lastIndexOf('\n') + 1));
}

function compare(peer: string, jobs: string[]): void {
  const weft = join(process.env.WEFT_DIST ?? join(__dirname, '../../dist'), 'onnx_entry.js');
  const folder = mkdtempSync(join(tmpdir(), 'weft-'));
  const file = join(folder, 'model.onnx');
  console.log('ms for a call: ONNX Runtime, and then weft');
  try {
    for (const job of jobs) {
      const { sizes, form } = parseJob(job);
      writeFileSync(file, transformerModel(sizes, form));
      const [theirs, ours] = [resolve(peer), weft].map((runtime) => measureApart(runtime, file, job));
      const both = (key: 'firstMs' | 'warmingMs' | 'ms') => `${theirs[key].toFixed(2)} ${ours[key].toFixed(2)}`;
      const difference = Math.max(...ours.last.map((value, i) => Math.abs(value - theirs.last[i])));
      console.log(
        `${job}: ${both('ms')}, ratio ${(theirs.ms / ours.ms).toFixed(2)}; first ${both('firstMs')}; ` +
          `warming ${both('warmingMs')}; differ by ${difference.toExponential(0)}`,
      );
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

if (values.runtime === undefined) {
  compare(positionals[0], positionals.length > 1 ? positionals.slice(1) : [...Object.keys(JOBS), 'decode-int4']);
} else {
  void measure(createRequire(__filename)(values.runtime), values.file as string, positionals[0]).then((result) =>
    process.stdout.write(`\n${JSON.stringify(result)}`, () => process.exit()),
  );
}

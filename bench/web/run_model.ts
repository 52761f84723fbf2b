// `weft run`, in Chromium:
//
//   run_model.ts [--backend NAME] run MODEL_JSON --input NAME=FILE.npy... --output NAME... --out-dir DIR
import { mkdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { CASE_OPTIONS, readCase, writeNpy } from './cases';
import { openSession } from './session';

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    options: {
      ...CASE_OPTIONS,
      backend: { type: 'string', default: 'weft' },
      'out-dir': { type: 'string', default: '.' },
    },
    allowPositionals: true,
  });
  const [, model] = positionals;
  const task = readCase(model, values);
  const session = await openSession(dirname(model));
  const { results } = await session
    .call(values.backend, availableParallelism(), 'infer', `/models/${basename(model)}`, task)
    .finally(session.close);
  mkdirSync(values['out-dir'], { recursive: true });
  results.forEach((result, i) => writeNpy(join(values['out-dir'], `${i}.npy`), result));
}

void main();

// `weft run` and `weft train`, in Chromium:
//
//   run_model.ts [--backend NAME] run MODEL_JSON --input NAME=FILE.npy... --output NAME... --out-dir DIR
//   run_model.ts [--backend NAME] train MODEL_JSON --x FILE.npy... --y FILE.npy... --epochs N --batch-size N --save DIR
import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { readNpy, writeNpy } from '../npy';
import { CASE_OPTIONS, readCase } from './cases';
import { openSession } from './session';

const { values, positionals } = parseArgs({
  options: {
    ...CASE_OPTIONS,
    backend: { type: 'string', default: 'weft' },
    'out-dir': { type: 'string', default: '.' },
    x: { type: 'string', multiple: true, default: [] },
    y: { type: 'string', multiple: true, default: [] },
    epochs: { type: 'string', default: '1' },
    'batch-size': { type: 'string', default: '32' },
    'no-shuffle': { type: 'boolean' },
    save: { type: 'string', default: '.' },
  },
  allowPositionals: true,
});
const [command, model] = positionals;
const url = `/models/${basename(model)}`;
type Session = Awaited<ReturnType<typeof openSession>>;

async function run(session: Session): Promise<void> {
  const { results } = await session.call(values.backend, availableParallelism(), 'infer', url, readCase(model, values));
  mkdirSync(values['out-dir'], { recursive: true });
  results.forEach((result, i) => writeNpy(join(values['out-dir'], `${i}.npy`), result));
}

async function train(session: Session): Promise<void> {
  const options = {
    epochs: Number(values.epochs),
    batchSize: Number(values['batch-size']),
    shuffle: !values['no-shuffle'],
  };
  const [x, y] = [values.x.map(readNpy), values.y.map(readNpy)];
  const saved = await session.call(values.backend, availableParallelism(), 'fit', url, x, y, options);
  const { weightSpecs, weightData, ...rest } = saved;
  const weightsManifest = [{ paths: ['weights.bin'], weights: weightSpecs }];
  mkdirSync(values.save, { recursive: true });
  writeFileSync(join(values.save, 'weights.bin'), weightData);
  writeFileSync(join(values.save, 'model.json'), JSON.stringify({ ...rest, weightsManifest }));
}

void openSession(dirname(model)).then((session) => (command === 'train' ? train : run)(session).finally(session.close));

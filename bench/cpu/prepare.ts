// Fills the cache with whatever a run needs and does not have yet.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { run } from './commands';
import { fetchModels } from './fetch';
import { fileOf, PUBLISHED } from './models';
import { readResults } from './peer_process';
import { installPeers, python, TRAINING_PEERS } from './peers';
import { saveTrainingJob } from './training_data';

const expectedFolder = (model: string) => fileOf(model, model in PUBLISHED ? 'converted' : 'expected');
const isUnprepared = (model: string) => !existsSync(expectedFolder(model));

/** TensorFlow's outputs, or its first losses. */
export const expectedResults = (model: string) => readResults(expectedFolder(model));

function convert(models: string[]): void {
  if (models.length === 0) return;
  console.error(`Converting ${models.join(', ')}`);
  run([...python('tensorflow', 'convert.py', 'tf2onnx'), ...models.map((model) => fileOf(model))]);
}

function recordLosses(model: string): void {
  console.error(`Recording TensorFlow's losses for ${model}`);
  const unfinished = fileOf(model, 'recording');
  mkdirSync(unfinished, { recursive: true });
  run(TRAINING_PEERS.keras(1), { cwd: unfinished, input: `load ${fileOf(model)}\n` });
  renameSync(unfinished, expectedFolder(model));
}

export async function prepare(published: string[], trained: string[]): Promise<void> {
  installPeers();
  fetchModels(published);
  convert(published.filter(isUnprepared));
  for (const model of trained) await saveTrainingJob(model);
  trained.filter(isUnprepared).forEach(recordLosses);
}

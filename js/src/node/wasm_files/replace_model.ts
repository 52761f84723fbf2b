// Saves a model for the WebAssembly engine, which has no files, so that its folder holds the old one or the new one, whole, wherever the save stops.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';

export const MODEL_FILE = 'model.json';
const WEIGHTS_FILE = 'weights.bin';

/** Gives the text of a `model.json` whose weights are in this file. */
type Describe = (weightsFile: string) => string;

/** The saves of this thread take turns, since they share the name of the weights. */
let lastSave: Promise<unknown> = Promise.resolve();

async function replaceFile(path: string, contents: string | Uint8Array): Promise<void> {
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    const file = await open(temporary, 'wx');
    await file
      .writeFile(contents)
      .then(() => file.sync())
      .finally(() => file.close());
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}

async function writeModel(folder: string, weights: Uint8Array, describe: Describe): Promise<void> {
  const writeWith = async (weightsFile: string) => {
    await replaceFile(join(folder, weightsFile), weights);
    await replaceFile(join(folder, MODEL_FILE), describe(weightsFile));
  };
  if (!existsSync(join(folder, MODEL_FILE))) return writeWith(WEIGHTS_FILE);

  // The old model needs its weights until `model.json` names others, so the new ones first go by another name.
  const interim = `weights.${randomUUID()}.bin`;
  const removeInterim = () => rm(join(folder, interim), { force: true });
  try {
    await writeWith(interim);
  } catch (error) {
    await removeInterim();
    throw error;
  }
  await writeWith(WEIGHTS_FILE);
  await removeInterim();
}

export function replaceModel(folder: string, weights: Uint8Array, describe: Describe): Promise<void> {
  const save = lastSave.then(() => writeModel(folder, weights, describe));
  lastSave = save.catch(() => undefined);
  return save;
}

// Reads a `model.json` for the WebAssembly engine, which has no files.
import { createReadStream } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { io, util } from '@tensorflow/tfjs';

const LFS_POINTER = 'version https://git-lfs';

export async function orMissing<T>(what: string, path: string, reading: Promise<T>): Promise<T> {
  return reading.catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? new Error(`${what} ${path} does not exist: loading failed`) : error;
  });
}

async function readJson<T>(what: string, path: string): Promise<T> {
  // Unlike Buffer, TextDecoder drops a byte-order mark.
  const text = new TextDecoder().decode(await orMissing(what, path, readFile(path)));
  try {
    return JSON.parse(text) as T;
  } catch (cause) {
    const reason = /^\s*</.test(text) ? 'it is a web page (HTML)' : (cause as Error).message;
    throw new Error(`${path} is not JSON: ${reason}`, { cause });
  }
}

/** The least that these weights take. Each string has at least its length. */
function bytesOf(weights: io.WeightsManifestEntry[]): number {
  const widths: Record<string, number> = { int4: 0.5, int8: 1, bool: 1, uint8: 1, uint16: 2, float16: 2, complex64: 8 };
  return weights.reduce(
    (total, { shape, dtype, quantization }) =>
      total + util.sizeFromShape(shape) * (widths[quantization?.dtype ?? dtype] ?? 4),
    0,
  );
}

function isWithin(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== '..' && !isAbsolute(route);
}

/** A link may lead into the model file's folder, or the one that its own link leads to, as in a download cache. */
async function leadsOut(path: string, modelFile: string): Promise<boolean> {
  const target = await orMissing('Weight file', path, realpath(path));
  const folders = [await realpath(dirname(modelFile)), dirname(await realpath(modelFile))];
  return !folders.some((folder) => isWithin(folder, target));
}

/** Gives its path and size. */
async function checkShard(modelFile: string, name: string): Promise<{ path: string; size: number }> {
  const folder = dirname(modelFile);
  const path = join(folder, name);
  if (!isWithin(folder, path) || (await leadsOut(path, modelFile))) {
    throw new Error(`Weight file ${name} lies outside the model's folder ${folder}`);
  }
  const head = Buffer.alloc(LFS_POINTER.length);
  await readInto(path, head);
  if (head.toString('latin1') === LFS_POINTER) {
    throw new Error(`Weight file ${path} is a Git LFS pointer. Run \`git lfs pull\` to get the weights.`);
  }
  return { path, size: (await stat(path)).size };
}

/** Gives the number of bytes that it has read. */
async function readInto(path: string, target: Uint8Array): Promise<number> {
  let filled = 0;
  if (target.length === 0) return filled;
  for await (const chunk of createReadStream(path, { end: target.length - 1, highWaterMark: 1 << 20 })) {
    target.set(chunk as Buffer, filled);
    filled += (chunk as Buffer).length;
  }
  return filled;
}

async function checkShards(manifest: io.WeightsManifestConfig, modelFile: string) {
  const shards = [];
  for (const { paths, weights } of manifest) {
    let held = 0;
    for (const name of paths) {
      shards.push(await checkShard(modelFile, name));
      held += shards[shards.length - 1].size;
    }
    const needed = bytesOf(weights);
    if (held < needed) {
      throw new Error(
        `The weights in ${dirname(modelFile)} need ${needed} bytes, but ${paths.join(', ')} holds only ${held}.`,
      );
    }
  }
  return shards;
}

async function readWeights(
  manifest: io.WeightsManifestConfig,
  modelFile: string,
): Promise<[io.WeightsManifestEntry[], ArrayBuffer]> {
  const shards = await checkShards(manifest, modelFile);
  const data = new Uint8Array(shards.reduce((total, { size }) => total + size, 0));
  let offset = 0;
  for (const { path, size } of shards) {
    const read = await readInto(path, data.subarray(offset, (offset += size)));
    if (read < size) throw new Error(`Weight file ${path} was cut short while it was being read.`);
  }
  return [io.getWeightSpecs(manifest), data.buffer];
}

export async function readModel(path: string): Promise<io.ModelArtifacts> {
  const json = await readJson<io.ModelJSON>('Path', path);
  if (!json.modelTopology)
    throw new Error(`${path} has no modelTopology. If it is from Keras's to_json, it lacks the weights.`);
  return io.getModelArtifactsForJSON(json, (manifest) => readWeights(manifest, path));
}

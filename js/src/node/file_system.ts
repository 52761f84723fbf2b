import { randomUUID } from 'node:crypto';
import { mkdir, open, readFile, rename, rm, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { io, util } from '@tensorflow/tfjs';
import { adaptForTfjs, convertKerasFile } from '../models/keras';

const SCHEME = 'file://';
const MODEL_FILE = 'model.json';
const WEIGHTS_FILE = 'weights.bin';
const LFS_POINTER = 'version https://git-lfs';
const KERAS_FILE = /\.(keras|h5|hdf5)$/i;

async function orMissing<T>(what: string, path: string, reading: Promise<T>): Promise<T> {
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
  const widths: Record<string, number> = { bool: 1, uint8: 1, uint16: 2, float16: 2, complex64: 8 };
  return weights.reduce(
    (total, { shape, dtype, quantization }) =>
      total + util.sizeFromShape(shape) * (widths[quantization?.dtype ?? dtype] ?? 4),
    0,
  );
}

async function readShard(folder: string, name: string): Promise<Buffer> {
  const path = join(folder, name);
  const route = relative(folder, path);
  if (route.split(sep)[0] === '..' || isAbsolute(route)) {
    throw new Error(`Weight file ${name} lies outside the model's folder ${folder}`);
  }
  const shard = await orMissing('Weight file', path, readFile(path));
  if (shard.toString('latin1', 0, LFS_POINTER.length) === LFS_POINTER) {
    throw new Error(`Weight file ${path} is a Git LFS pointer. Run \`git lfs pull\` to get the weights.`);
  }
  return shard;
}

async function readWeights(
  manifest: io.WeightsManifestConfig,
  folder: string,
): Promise<[io.WeightsManifestEntry[], ArrayBuffer]> {
  const shards = [];
  for (const { paths, weights } of manifest) {
    let held = 0;
    for (const name of paths) {
      shards.push(await readShard(folder, name));
      held += shards[shards.length - 1].length;
    }
    const needed = bytesOf(weights);
    if (held < needed) {
      throw new Error(`The weights in ${folder} need ${needed} bytes, but ${paths.join(', ')} holds only ${held}.`);
    }
  }
  const data = new Uint8Array(shards.reduce((total, shard) => total + shard.length, 0));
  shards.reduce((offset, shard) => (data.set(shard, offset), offset + shard.length), 0);
  return [io.getWeightSpecs(manifest), data.buffer];
}

/** Writes all the files beside their places before it moves any in, so a failed save leaves the old model. */
async function replaceFiles(folder: string, files: [name: string, contents: string | Uint8Array][]): Promise<void> {
  const suffix = `.${randomUUID()}.tmp`;
  try {
    for (const [name, contents] of files) {
      const file = await open(join(folder, name + suffix), 'wx');
      await file
        .writeFile(contents)
        .then(() => file.sync())
        .finally(() => file.close());
    }
    for (const [name] of files) await rename(join(folder, name + suffix), join(folder, name));
  } finally {
    await Promise.all(files.map(([name]) => rm(join(folder, name + suffix), { force: true })));
  }
}

/** Loads and saves models under `file://`. */
export class NodeFileSystem implements io.IOHandler {
  static readonly URL_SCHEME = SCHEME;
  protected readonly path: string | string[];

  /** To load: a `model.json` or its folder, a Keras file, or a binary topology and its manifest. To save: a folder. */
  constructor(path: string | string[]) {
    if (Array.isArray(path) && path.length !== 2) {
      throw new Error(`file paths must have a length of 2, (actual length is ${path.length}).`);
    }
    this.path = Array.isArray(path) ? path.map((each) => resolve(each)) : resolve(path);
  }

  async load(): Promise<io.ModelArtifacts> {
    if (Array.isArray(this.path)) return loadBinaryModel(this.path[0], this.path[1]);
    const isFolder = (await orMissing('Path', this.path, stat(this.path))).isDirectory();
    if (!isFolder && KERAS_FILE.test(this.path)) return convertKerasFile(this.path);
    const path = isFolder ? join(this.path, MODEL_FILE) : this.path;
    const model = await readJson<io.ModelJSON>('Path', path);
    return adaptForTfjs(await io.getModelArtifactsForJSON(model, (manifest) => readWeights(manifest, dirname(path))));
  }

  async save(artifacts: io.ModelArtifacts): Promise<io.SaveResult> {
    const folder = this.path;
    if (Array.isArray(folder)) throw new Error('Cannot perform saving to multiple paths.');
    const { weightSpecs = [], weightData, ...fields } = artifacts;
    if (ArrayBuffer.isView(fields.modelTopology) || fields.modelTopology instanceof ArrayBuffer) {
      throw new Error('A model whose topology is binary cannot be saved.');
    }
    await mkdir(folder, { recursive: true }).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'EEXIST' ? new Error(`Path ${folder} exists as a file, and must be a directory.`) : error;
    });
    const model = { ...fields, weightsManifest: [{ paths: [WEIGHTS_FILE], weights: weightSpecs }] };
    await replaceFiles(folder, [
      [WEIGHTS_FILE, new Uint8Array(io.CompositeArrayBuffer.join(weightData ?? []))],
      [MODEL_FILE, JSON.stringify(model)],
    ]);
    return { modelArtifactsInfo: io.getModelArtifactsInfoForJSON(artifacts) };
  }
}

async function loadBinaryModel(topologyPath: string, manifestPath: string): Promise<io.ModelArtifacts> {
  const modelTopology = await orMissing('Topology Path', topologyPath, readFile(topologyPath));
  const manifest = await readJson<io.WeightsManifestConfig>('Weight Manifest Path', manifestPath);
  const [weightSpecs, weightData] = await readWeights(manifest, dirname(manifestPath));
  return { modelTopology, weightSpecs, weightData };
}

export function fileSystem(path: string | string[]): NodeFileSystem {
  return new NodeFileSystem(path);
}

/** TF.js's routers give null for the URLs of others, though their type does not say so. */
export function fileRouter(url: string | string[]): io.IOHandler {
  if (![url].flat().every((each) => each.startsWith(SCHEME))) return null as unknown as io.IOHandler;
  const pathOf = (each: string) => each.slice(SCHEME.length);
  return fileSystem(Array.isArray(url) ? url.map(pathOf) : pathOf(url));
}

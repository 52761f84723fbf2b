import { createReadStream } from 'node:fs';
import { mkdir, readFile, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { io, util, type Tensor } from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import { activeBackend } from '../backend/active';
import { adaptForTfjs, convertKerasFile } from '../models/keras';
import { LOAD_TENSORS, toByteArtifacts, type TensorArtifacts } from '../models/weights';
import { MODEL_FILE, replaceModel } from './replace_model';

const SCHEME = 'file://';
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

async function findModelFile(path: string): Promise<string> {
  return (await orMissing('Path', path, stat(path))).isDirectory() ? join(path, MODEL_FILE) : path;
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
    const path = await findModelFile(this.path);
    if (KERAS_FILE.test(path)) return toByteArtifacts(await convertKerasFile(path));
    const model = await readJson<io.ModelJSON>('Path', path);
    return adaptForTfjs(await io.getModelArtifactsForJSON(model, (manifest) => readWeights(manifest, path)));
  }

  /** @internal The engine reads each weight straight into its tensor. */
  async [LOAD_TENSORS](): Promise<TensorArtifacts | undefined> {
    const backend = activeBackend();
    const loadsAsUsual = this.load === NodeFileSystem.prototype.load;
    if (Array.isArray(this.path) || !backend?.table.has('LoadWeights') || !loadsAsUsual) return undefined;
    const path = await findModelFile(this.path);
    if (KERAS_FILE.test(path)) return convertKerasFile(path);
    let weights: Tensor[] | undefined;
    const artifacts = await io.getModelArtifactsForJSON(
      await readJson<io.ModelJSON>('Path', path),
      async (manifest) => {
        await checkShards(manifest, path);
        weights = backend.toTensors(
          (await backend.invokeAsync('LoadWeights', { manifest: Bytes.json(manifest), path })).tensors,
        );
        return [io.getWeightSpecs(manifest), new ArrayBuffer(0)];
      },
    );
    delete artifacts.weightData;
    return { artifacts, weights };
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
    await replaceModel(folder, new Uint8Array(io.CompositeArrayBuffer.join(weightData ?? [])), (weightsFile) =>
      JSON.stringify({ ...fields, weightsManifest: [{ paths: [weightsFile], weights: weightSpecs }] }),
    );
    return { modelArtifactsInfo: io.getModelArtifactsInfoForJSON(artifacts) };
  }
}

async function loadBinaryModel(topologyPath: string, manifestPath: string): Promise<io.ModelArtifacts> {
  const modelTopology = await orMissing('Topology Path', topologyPath, readFile(topologyPath));
  const manifest = await readJson<io.WeightsManifestConfig>('Weight Manifest Path', manifestPath);
  const [weightSpecs, weightData] = await readWeights(manifest, manifestPath);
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

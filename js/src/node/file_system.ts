import { existsSync } from 'node:fs';
import { mkdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { io } from '@tensorflow/tfjs';
import { activeBackend } from '../backend/active';
import { toJson } from '../engine/json';
import { markForEngine } from '../keras/load';
import { LOAD_TENSORS, type TensorArtifacts } from '../models/weights';
import { engineHasFiles, isForeign, readBytes, readTensors, writeModel } from './engine_files';
import { orMissing, readModel } from './wasm_files/read_model';
import { MODEL_FILE, replaceModel } from './wasm_files/replace_model';

const SCHEME = 'file://';
/** What a folder without a `model.json` may hold in its place: TF.js's first format, or an unpacked `.keras` file. */
const OTHER_MODELS = ['tensorflowjs_model.pb', 'model.weights.h5'];

/** Gives the path, and whether it is in another format than TF.js's. */
async function findModel(given: string | string[]): Promise<[path: string, foreign: boolean]> {
  if (Array.isArray(given)) {
    await orMissing('Topology Path', given[0], stat(given[0]));
    await orMissing('Weight Manifest Path', given[1], stat(given[1]));
    return [given[0], true];
  }
  if (!(await orMissing('Path', given, stat(given))).isDirectory()) return [given, isForeign(given)];
  const path = join(given, MODEL_FILE);
  if (!existsSync(path) && OTHER_MODELS.some((name) => existsSync(join(given, name)))) return [given, true];
  await orMissing('Path', path, stat(path));
  return [path, false];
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
    const [path, foreign] = await findModel(this.path);
    return markForEngine(await (foreign || engineHasFiles() ? readBytes(path, foreign) : readModel(path)));
  }

  /** @internal */
  async [LOAD_TENSORS](): Promise<TensorArtifacts | undefined> {
    const loadsAsUsual = this.load === NodeFileSystem.prototype.load;
    return activeBackend() && engineHasFiles() && loadsAsUsual
      ? readTensors(...(await findModel(this.path)))
      : undefined;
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
    const data = new Uint8Array(io.CompositeArrayBuffer.join(weightData ?? []));
    const describe = (shard: string) =>
      toJson({ ...fields, weightsManifest: [{ paths: [shard], weights: weightSpecs }] });
    await (engineHasFiles() ? writeModel(folder, fields, weightSpecs, data) : replaceModel(folder, data, describe));
    return { modelArtifactsInfo: io.getModelArtifactsInfoForJSON(artifacts) };
  }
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

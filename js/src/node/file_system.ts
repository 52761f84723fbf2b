import { existsSync, type Stats } from 'node:fs';
import { mkdir, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { io } from '@tensorflow/tfjs';
import { activeBackend } from '../backend/active';
import { isKerasFile } from '../keras/file_names';
import { markForEngine } from '../keras/load';
import { LOAD_TENSORS, type TensorArtifacts } from '../models/weights';
import { isForeign, readBytes, readTensors, writeModel } from './engine_files';

const SCHEME = 'file://';
const MODEL_FILE = 'model.json';
/** What a folder without a `model.json` may hold in its place: TF.js's first format, or an unpacked `.keras` file. */
const OTHER_MODELS = ['tensorflowjs_model.pb', 'model.weights.h5'];

/** With tfjs-node's message for a path that is missing. */
async function statOf(role: string, path: string): Promise<Stats> {
  return stat(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? new Error(`${role} ${path} does not exist: loading failed`) : error;
  });
}

/** Gives the path, and whether it is in another format than TF.js's. */
async function findModel(given: string | string[]): Promise<[path: string, foreign: boolean]> {
  if (Array.isArray(given)) {
    await statOf('Topology Path', given[0]);
    await statOf('Weight Manifest Path', given[1]);
    return [given[0], true];
  }
  if (!(await statOf('Path', given)).isDirectory()) return [given, isForeign(given)];
  const path = join(given, MODEL_FILE);
  if (!existsSync(path) && OTHER_MODELS.some((name) => existsSync(join(given, name)))) return [given, true];
  await statOf('Path', path);
  return [path, false];
}

/** Loads and saves models under `file://`. */
export class NodeFileSystem implements io.IOHandler {
  static readonly URL_SCHEME = SCHEME;
  protected readonly path: string | string[];

  /**
   * To load: a `model.json` or its folder, a Keras file, or a binary topology and its manifest. To save: a folder or a
   * Keras file.
   */
  constructor(path: string | string[]) {
    if (Array.isArray(path) && path.length !== 2) {
      throw new Error(`file paths must have a length of 2, (actual length is ${path.length}).`);
    }
    this.path = Array.isArray(path) ? path.map((each) => resolve(each)) : resolve(path);
  }

  async load(): Promise<io.ModelArtifacts> {
    const [path, foreign] = await findModel(this.path);
    return markForEngine(await readBytes(path, foreign));
  }

  /** @internal */
  async [LOAD_TENSORS](): Promise<TensorArtifacts | undefined> {
    const loadsAsUsual = this.load === NodeFileSystem.prototype.load;
    return activeBackend() && loadsAsUsual ? readTensors(...(await findModel(this.path))) : undefined;
  }

  async save(artifacts: io.ModelArtifacts): Promise<io.SaveResult> {
    const folder = this.path;
    if (Array.isArray(folder)) throw new Error('Cannot perform saving to multiple paths.');
    const { weightSpecs = [], weightData, ...fields } = artifacts;
    if (ArrayBuffer.isView(fields.modelTopology) || fields.modelTopology instanceof ArrayBuffer) {
      throw new Error('A model whose topology is binary cannot be saved.');
    }
    await mkdir(isKerasFile(folder) ? dirname(folder) : folder, { recursive: true }).catch(
      (error: NodeJS.ErrnoException) => {
        throw error.code === 'EEXIST' ? new Error(`Path ${folder} exists as a file, and must be a directory.`) : error;
      },
    );
    const data = new Uint8Array(io.CompositeArrayBuffer.join(weightData ?? []));
    await writeModel(folder, fields, weightSpecs, data);
    return { modelArtifactsInfo: io.getModelArtifactsInfoForJSON(artifacts) };
  }
}

export function fileSystem(path: string | string[]): NodeFileSystem {
  return new NodeFileSystem(path);
}

/** TF.js's routers give null for the URLs of others, though their type does not say so. */
export function fileRouter(url: string | string[]): io.IOHandler {
  if (![url].flat().every((each) => each.startsWith(SCHEME))) return null as unknown as io.IOHandler;
  // The rest is a path as it stands, but for the slash before a drive letter.
  const pathOf = (each: string) =>
    each.slice(SCHEME.length).replace(process.platform === 'win32' ? /^\/(?=\w:)/ : /^/, '');
  return fileSystem(Array.isArray(url) ? url.map(pathOf) : pathOf(url));
}

// TensorFlow's SavedModels, as `tf.node` offers them.
import { resolve } from 'node:path';
import {
  cast,
  Tensor,
  tidy,
  type InferenceModel,
  type MetaGraph,
  type ModelTensorInfo,
  type NamedTensorMap,
  type SignatureDefEntry,
} from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import { weftBackend } from '../backend/active';
import type { NativeObject } from '../engine/native_object';
import { asList, oneOrAll } from '../tfjs/lists';

type ModelInputs = Tensor | Tensor[] | NamedTensorMap;

/** A graph, with the variables that all its signatures share. */
interface Graph {
  key: string;
  native: Promise<NativeObject>;
  users: number;
}

/** By the path and the tags. */
const openGraphs = new Map<string, Graph>();

function leave(graph: Graph, native?: NativeObject): void {
  if (--graph.users > 0) return;
  openGraphs.delete(graph.key);
  native?.release();
}

const sorted = (names: string[]) => [...names].sort().join();
const withoutPort = (info: ModelTensorInfo) => ({ ...info, name: info.name.replace(/:0$/, '') });

/** One signature of a SavedModel. */
export class TFSavedModel implements InferenceModel {
  /** By the names of the outputs. */
  private readonly functions = new Map<string, NativeObject>();

  private disposed = false;

  constructor(
    private readonly graph: NativeObject,
    private readonly signature: SignatureDefEntry,
    private readonly release: () => void,
  ) {}

  get inputs(): ModelTensorInfo[] {
    return Object.values(this.signature.inputs).map(withoutPort);
  }

  get outputs(): ModelTensorInfo[] {
    return Object.values(this.signature.outputs).map(withoutPort);
  }

  /** The node behind each key of the signature's outputs. */
  get outputNodeNames(): Record<string, string> {
    return Object.fromEntries(Object.entries(this.signature.outputs).map(([key, { name }]) => [key, name]));
  }

  /** An array gives an array, a map gives a map, and a tensor gives a tensor if there is one output. */
  predict(inputs: ModelInputs): Tensor | Tensor[] | NamedTensorMap {
    const keys = Object.keys(this.signature.outputs);
    const outputs = this.run(inputs, keys);
    if (inputs instanceof Tensor) return oneOrAll(outputs);
    return Array.isArray(inputs) ? outputs : Object.fromEntries(keys.map((key, i) => [key, outputs[i]]));
  }

  /** `outputs` are keys of the signature, or nodes. */
  execute(inputs: ModelInputs, outputs: string | string[]): Tensor | Tensor[] {
    const results = this.run(inputs, asList(outputs));
    return Array.isArray(outputs) ? results : results[0];
  }

  dispose(): void {
    if (this.disposed) throw new Error('This SavedModel has already been deleted.');
    this.disposed = true;
    this.release();
    this.functions.forEach((found) => found.release());
  }

  private run(given: ModelInputs, outputs: string[]): Tensor[] {
    if (this.disposed) throw new Error('The TFSavedModel has already been deleted!');
    const backend = weftBackend();
    const names = Object.keys(this.signature.inputs);
    const key = JSON.stringify(outputs);
    if (!this.functions.has(key)) {
      const inputNames = Bytes.json(names.map((name) => this.signature.inputs[name].name));
      const outputNames = Bytes.json(outputs.map((name) => this.signature.outputs[name]?.name ?? name));
      const attributes = { graph: this.graph, inputNames, outputNames };
      this.functions.set(key, backend.create('MakeGraphFunction', attributes));
    }
    return tidy(() => {
      // tfjs-node truncates floats to bytes, and programs feed resized pictures so.
      const inputs = inOrder(given, names).map((x, i) =>
        x?.dtype === 'float32' && this.signature.inputs[names[i]]?.tfDtype === 'DT_UINT8' ? cast(x, 'int32') : x,
      );
      return backend.invokeModel('CallFunction', { function: this.functions.get(key) }, { inputs });
    });
  }
}

function inOrder(inputs: ModelInputs, names: string[]): Tensor[] {
  if (inputs instanceof Tensor || Array.isArray(inputs)) return asList(inputs);
  const given = Object.keys(inputs);
  if (sorted(given) !== sorted(names)) {
    throw new Error(`The model signatureDef input names are ${names}, however the provided input names are ${given}.`);
  }
  return names.map((name) => inputs[name]);
}

export async function getMetaGraphsFromSavedModel(path: string): Promise<MetaGraph[]> {
  const backend = weftBackend();
  return backend.takeJson((await backend.invokeAsync('ListMetaGraphs', { path })).tensors[0]);
}

export async function loadSavedModel(
  path: string,
  tags = ['serve'],
  signature = 'serving_default',
): Promise<TFSavedModel> {
  const metaGraph = (await getMetaGraphsFromSavedModel(path)).find((each) => sorted(each.tags) === sorted(tags));
  if (metaGraph === undefined) throw new Error(`The SavedModel does not have tags: ${tags}`);
  const entry = metaGraph.signatureDefs[signature];
  if (entry === undefined) throw new Error(`The SavedModel does not have signature: ${signature}`);
  const key = JSON.stringify([resolve(path), sorted(tags)]);
  const open = async () =>
    (await weftBackend().invokeAsync('OpenSavedModel', { path, tags: Bytes.json(tags), signature }))
      .object as NativeObject;
  const graph = openGraphs.get(key) ?? { key, native: open(), users: 0 };
  openGraphs.set(key, graph);
  graph.users++;
  try {
    const native = await graph.native;
    return new TFSavedModel(native, entry, () => leave(graph, native));
  } catch (error) {
    leave(graph);
    throw error;
  }
}

/** Signatures of one graph count once. */
export function getNumOfSavedModels(): number {
  return openGraphs.size;
}

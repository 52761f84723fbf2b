// TensorFlow's SavedModels, as `tf.node` offers them.
import {
  Tensor,
  type InferenceModel,
  type MetaGraph,
  type ModelTensorInfo,
  type NamedTensorMap,
  type SignatureDefEntry,
} from '@tensorflow/tfjs';
import { Bytes } from '../backend/calls';
import { weftBackend } from '../backend/active';
import type { NativeObject } from '../engine/native_object';
import { asList, oneOrAll } from '../models/lists';

type ModelInputs = Tensor | Tensor[] | NamedTensorMap;

/** Holds the path and the tags of each model that is not disposed. */
const openModels = new Map<TFSavedModel, string>();

const sorted = (names: string[]) => [...names].sort().join();
const withoutPort = (info: ModelTensorInfo) => ({ ...info, name: info.name.replace(/:0$/, '') });

/** One signature of a SavedModel. */
export class TFSavedModel implements InferenceModel {
  /** By the names of the outputs. */
  private readonly functions = new Map<string, NativeObject>();

  constructor(
    private readonly graph: NativeObject,
    private readonly signature: SignatureDefEntry,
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
    if (!openModels.delete(this)) throw new Error('This SavedModel has already been deleted.');
    this.graph.release();
    this.functions.forEach((found) => found.release());
  }

  private run(given: ModelInputs, outputs: string[]): Tensor[] {
    if (!openModels.has(this)) throw new Error('The TFSavedModel has already been deleted!');
    const backend = weftBackend();
    const names = Object.keys(this.signature.inputs);
    const key = JSON.stringify(outputs);
    if (!this.functions.has(key)) {
      const attributes = { graph: this.graph, inputNames: Bytes.json(names), outputNames: Bytes.json(outputs) };
      this.functions.set(key, backend.create('MakeGraphFunction', attributes));
    }
    return backend.invokeModel(
      'CallFunction',
      { function: this.functions.get(key) },
      { inputs: inOrder(given, names) },
    );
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
  const { object } = await weftBackend().invokeAsync('OpenSavedModel', { path, tags: Bytes.json(tags), signature });
  const model = new TFSavedModel(object as NativeObject, entry);
  openModels.set(model, JSON.stringify([path, sorted(tags)]));
  return model;
}

/** Signatures of one graph count once. */
export function getNumOfSavedModels(): number {
  return new Set(openModels.values()).size;
}

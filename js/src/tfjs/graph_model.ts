// The private parts of TF.js's `GraphModel`.
import { GraphModel, type io, type NamedTensorMap, type Tensor } from '@tensorflow/tfjs';
import { override } from './patch';

/** A graph as TF.js has parsed it. */
interface ParsedGraph {
  nodes: Record<string, { op: string; category?: string }>;
  functions?: Record<string, ParsedGraph>;
}

interface Executor {
  graph: ParsedGraph;
  mapInputs(inputs: NamedTensorMap): NamedTensorMap;
  mapOutputs(outputs: string[]): string[];
  checkInputs(inputs: NamedTensorMap): void;
  checkInputShapeAndType(inputs: NamedTensorMap): void;
  checkOutputs(outputs: string[]): void;
}

interface Internals {
  artifacts: io.ModelArtifacts;
  executor: Executor;
  handler: io.IOHandler;
  findIOHandler(): void;
  load(): boolean | Promise<boolean>;
  loadSync(artifacts: io.ModelArtifacts): boolean;
  /** TF.js 4.11 lacks it. */
  loadWithWeightMap?(artifacts: io.ModelArtifacts, weights: NamedTensorMap): boolean;
}

const internals = (model: object) => model as Internals;

export const artifactsOf = (model: GraphModel) => internals(model).artifacts;

function findOp({ nodes, functions = {} }: ParsedGraph, category: string | undefined): string | undefined {
  const own = Object.values(nodes).find((node) => node.category === category)?.op;
  return (
    own ??
    Object.values(functions)
      .map((each) => findOp(each, category))
      .find(Boolean)
  );
}

/** An op of the model that the program has given to `tf.registerOp`. */
export const customOpOf = (model: GraphModel) => findOp(internals(model).executor.graph, 'custom');
/** An op of the model that TF.js's interpreter lacks. */
export const unknownOpOf = (model: GraphModel) => findOp(internals(model).executor.graph, undefined);

/** Throws TF.js's message, which programs know, if it has one for these arguments. It computes nothing. */
export function checkArguments(model: GraphModel, inputs: NamedTensorMap, outputs: string[]): void {
  const { executor } = internals(model);
  executor.checkInputs(executor.mapInputs(inputs));
  executor.checkInputShapeAndType(executor.mapInputs(inputs));
  executor.checkOutputs(executor.mapOutputs(outputs));
}

interface Decoded {
  artifacts: io.ModelArtifacts;
  weights?: Tensor[];
}

export interface GraphWeights {
  /** Gives undefined if the handler's `load` must be used. The model takes over the tensors. */
  load(handler: io.IOHandler): Promise<Decoded | undefined> | undefined;
  /** Gives undefined where TF.js can decode the bytes itself. */
  decode(artifacts: io.ModelArtifacts): Decoded | undefined;
  /** The artifacts that the model keeps, for `save`. */
  keep(artifacts: io.ModelArtifacts, weights: NamedTensorMap): io.ModelArtifacts;
}

/** Lets a model take its weights as tensors, and keep no bytes beside them. */
export function loadGraphWeightsWith({ load, decode, keep }: GraphWeights): void {
  const prototype = internals(GraphModel.prototype) as Required<Internals>;
  if (prototype.loadWithWeightMap === undefined) return;
  const fromTensors = (model: Required<Internals>, { artifacts, weights = [] }: Decoded) => {
    const named = Object.fromEntries(weights.map((weight, i) => [artifacts.weightSpecs?.[i].name, weight]));
    try {
      return model.loadWithWeightMap(artifacts, named);
    } catch (error) {
      for (const weight of weights) weight.dispose();
      throw error;
    }
  };
  override(prototype, 'load', function (fromBytes) {
    this.findIOHandler();
    const loading = load(this.handler);
    if (loading === undefined) return fromBytes.call(this);
    return loading.then((loaded) => (loaded ? fromTensors(this, loaded) : fromBytes.call(this)));
  });
  override(prototype, 'loadSync', function (fromBytes, artifacts) {
    const decoded = decode(artifacts);
    return decoded ? fromTensors(this, decoded) : fromBytes.call(this, artifacts);
  });
  override(prototype, 'loadWithWeightMap', function (build, artifacts, weights) {
    return build.call(this, keep(artifacts, weights), weights);
  });
}

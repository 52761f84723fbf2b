// Runs TF.js's `GraphModel` on the engine's own reader of graphs. TF.js's interpreter is for what has to see each op.
import { env, GraphModel, Tensor, type NamedTensorMap } from '@tensorflow/tfjs';
import { activeBackend, weftBackend } from '../backend/active';
import type { WeftBackend } from '../backend/backend';
import { Bytes } from '../backend/calls';
import { withEngineGradient } from '../backend/pullback';
import type { NativeObject } from '../engine/native_object';
import { isTapeOn } from '../tfjs/engine';
import { artifactsOf, checkArguments, customOpOf, unknownOpOf } from '../tfjs/graph_model';
import { override } from '../tfjs/patch';
import { asList, oneOrAll } from '../tfjs/lists';
import { generalObstacle, notePath } from './paths';
import { WeightSnapshot } from './weight_snapshot';

type ModelInputs = Tensor | Tensor[] | NamedTensorMap;

/** The engine's copy of one model, which lasts as long as its weights stay the same. */
class NativeGraph {
  private readonly weightNames: string[];
  private readonly weights: WeightSnapshot;
  private readonly graph: NativeObject;
  /** By the names of the inputs and outputs. */
  private readonly functions = new Map<string, NativeObject>();

  constructor(
    private readonly backend: WeftBackend,
    model: GraphModel,
  ) {
    const { modelTopology, signature, userDefinedMetadata, modelInitializer, initializerSignature } =
      artifactsOf(model);
    const modelJson = Bytes.json({
      modelTopology,
      signature,
      userDefinedMetadata,
      modelInitializer,
      initializerSignature,
    });
    this.weightNames = Object.keys(model.weights);
    const weights = this.weightsOf(model);
    this.graph = backend.create('MakeGraph', { modelJson, weightNames: Bytes.json(this.weightNames) }, { weights });
    this.weights = new WeightSnapshot(backend, weights, () => this.release());
  }

  fits(backend: WeftBackend, model: GraphModel): boolean {
    return this.weights.matches(backend, this.weightsOf(model));
  }

  functionFor(inputs: string[], outputs: string[]): NativeObject {
    const key = JSON.stringify([inputs, outputs]);
    let found = this.functions.get(key);
    if (found === undefined) {
      const attributes = { graph: this.graph, inputNames: Bytes.json(inputs), outputNames: Bytes.json(outputs) };
      this.functions.set(key, (found = this.backend.create('MakeGraphFunction', attributes)));
    }
    return found;
  }

  /** By name, since listing a large object's values would cost each call more than all the rest. */
  private weightsOf({ weights }: GraphModel): Tensor[] {
    return this.weightNames.map((name) => weights[name][0]);
  }

  private release(): void {
    this.graph.release();
    this.functions.forEach((found) => found.release());
  }
}

const nativeGraphs = new WeakMap<GraphModel, NativeGraph>();
const opsByGraph = new WeakMap<object, { custom?: string; unknown?: string }>();

function findObstacle(model: GraphModel): string | undefined {
  let ops = opsByGraph.get(artifactsOf(model));
  if (!ops) opsByGraph.set(artifactsOf(model), (ops = { custom: customOpOf(model), unknown: unknownOpOf(model) }));
  if (ops.custom) return `the program has registered the op ${ops.custom}`;
  // TF.js's interpreter lacks one of the ops, so the engine runs the model even under a profile or a gradient.
  if (ops.unknown && activeBackend()) return undefined;
  return env().getBool('KEEP_INTERMEDIATE_TENSORS') ? 'intermediate tensors are being kept' : generalObstacle();
}

function nameInputs(model: GraphModel, inputs: ModelInputs): NamedTensorMap {
  if (!(inputs instanceof Tensor) && !Array.isArray(inputs)) return inputs;
  const signature = model.modelSignature as { inputs?: Record<string, { resourceId?: number }> } | undefined;
  const names = model.inputNodes.filter((name) => signature?.inputs?.[name]?.resourceId == null);
  const tensors = asList(inputs);
  if (names.length !== tensors.length) {
    throw new Error(
      `Input tensor count mismatch, the graph model has ${names.length} non-resource placeholders, while there are ${tensors.length} input tensors provided.`,
    );
  }
  return Object.fromEntries(names.map((name, i) => [name, tensors[i]]));
}

/** One call of a model. */
class GraphCall {
  private readonly backend = weftBackend();
  private readonly inputs: NamedTensorMap;
  private readonly outputs: string[];

  constructor(
    private readonly model: GraphModel,
    inputs: ModelInputs,
    outputs?: string | string[],
  ) {
    this.inputs = nameInputs(model, inputs);
    this.outputs = asList(outputs || model.outputNodes);
  }

  run(): Tensor | Tensor[] {
    try {
      const attributes = { function: this.findFunction() };
      const call = (inputs: Tensor[]) => this.backend.invokeModel('CallFunction', attributes, { inputs });
      return oneOrAll(withEngineGradient(Object.values(this.inputs), call));
    } catch (engineError) {
      throw this.withTfjsMessage(engineError);
    }
  }

  async runAsync(): Promise<Tensor | Tensor[]> {
    if (isTapeOn()) return this.run();
    try {
      const { backend } = this;
      const inputs = Object.values(this.inputs);
      const { tensors } = await backend.invokeAsync('CallFunction', { function: this.findFunction() }, { inputs });
      return oneOrAll(backend.toTensors(tensors));
    } catch (engineError) {
      throw this.withTfjsMessage(engineError);
    }
  }

  private findFunction(): NativeObject {
    const { backend, model } = this;
    let native = nativeGraphs.get(model);
    if (!native?.fits(backend, model)) nativeGraphs.set(model, (native = new NativeGraph(backend, model)));
    return native.functionFor(Object.keys(this.inputs), this.outputs);
  }

  /** Where TF.js too refuses the arguments, programs get the message that they know, and the engine's as its cause. */
  private withTfjsMessage(engineError: unknown): unknown {
    try {
      checkArguments(this.model, this.inputs, this.outputs);
      return engineError;
    } catch (error) {
      return Object.assign(error as Error, { cause: engineError });
    }
  }
}

function takesInterpreter(model: GraphModel): boolean {
  const obstacle = findObstacle(model);
  notePath(model, 'predict', obstacle);
  return obstacle !== undefined;
}

export function runGraphModelsNatively(): void {
  override(GraphModel.prototype, 'execute', function (interpret, inputs, outputs) {
    return takesInterpreter(this) ? interpret.call(this, inputs, outputs) : new GraphCall(this, inputs, outputs).run();
  });
  override(GraphModel.prototype, 'executeAsync', async function (interpret, inputs, outputs) {
    if (takesInterpreter(this)) return interpret.call(this, inputs, outputs);
    return new GraphCall(this, inputs, outputs).runAsync();
  });
}

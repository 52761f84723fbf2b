// Runs TF.js's `GraphModel` on the engine's own reader of graphs. TF.js's interpreter stays for what that cannot do.
import { GraphModel, Tensor, type io, type NamedTensorMap } from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import { Bytes } from '../backend/calls';
import type { NativeObject } from '../engine/native_object';
import { asList, oneOrAll, override, WeightSnapshot, wholeModelBackend } from './whole_model';

type ModelInputs = Tensor | Tensor[] | NamedTensorMap;

/** A graph as TF.js has parsed it. */
interface ParsedGraph {
  nodes: Record<string, { category?: string }>;
  functions?: Record<string, ParsedGraph>;
}

interface GraphModelInternals {
  artifacts: io.ModelArtifacts;
  executor: { graph: ParsedGraph };
}

/** Whether some node is one of `tf.registerOp`. */
function hasCustomOps({ nodes, functions = {} }: ParsedGraph): boolean {
  return Object.values(nodes).some((node) => node.category === 'custom') || Object.values(functions).some(hasCustomOps);
}

/** One call, ready to run. */
interface GraphCall {
  backend: WeftBackend;
  function: NativeObject;
  inputs: Tensor[];
  /** Leaves later calls with these names to TF.js. */
  giveUp(): void;
}

/** The native twin of one model, for as long as its weights stay the same. */
class NativeGraph {
  private readonly weightNames: string[];
  private readonly weights: WeightSnapshot;
  private readonly graph: NativeObject | undefined;
  /** By the names of the inputs and outputs. Null where only TF.js can run them. */
  private readonly functions = new Map<string, NativeObject | null>();

  constructor(
    private readonly backend: WeftBackend,
    model: GraphModel,
  ) {
    const { artifacts, executor } = model as unknown as GraphModelInternals;
    this.weightNames = Object.keys(model.weights);
    const weights = this.weightsOf(model);
    this.weights = new WeightSnapshot(backend, weights, () => this.release());
    if (hasCustomOps(executor.graph)) return;
    const { modelTopology, signature, userDefinedMetadata, modelInitializer, initializerSignature } = artifacts;
    const modelJson = Bytes.json({
      modelTopology,
      signature,
      userDefinedMetadata,
      modelInitializer,
      initializerSignature,
    });
    const weightNames = Bytes.json(this.weightNames);
    try {
      this.graph = backend.create('MakeGraph', { modelJson, weightNames }, { weights });
    } catch {
      // TF.js has loaded it, and so gets to run it.
    }
  }

  fits(backend: WeftBackend, model: GraphModel): boolean {
    return this.weights.matches(backend, this.weightsOf(model));
  }

  prepare(inputs: NamedTensorMap, outputs: string[]): GraphCall | undefined {
    const { backend, graph, functions } = this;
    if (graph === undefined) return undefined;
    const names = Object.keys(inputs);
    const key = JSON.stringify([names, outputs]);
    if (!functions.has(key)) {
      const attributes = { graph, inputNames: Bytes.json(names), outputNames: Bytes.json(outputs) };
      functions.set(key, backend.create('MakeGraphFunction', attributes));
    }
    const found = functions.get(key);
    if (found == null) return undefined;
    const giveUp = () => {
      found.release();
      functions.set(key, null);
    };
    return { backend, function: found, inputs: Object.values(inputs), giveUp };
  }

  /** By name, since listing a large object's values would cost each call more than all the rest. */
  private weightsOf({ weights }: GraphModel): Tensor[] {
    return this.weightNames.map((name) => weights[name][0]);
  }

  private release(): void {
    this.graph?.release();
    this.functions.forEach((found) => found?.release());
  }
}

const twins = new WeakMap<GraphModel, NativeGraph>();

function nameInputs(model: GraphModel, inputs: ModelInputs): NamedTensorMap | undefined {
  if (!(inputs instanceof Tensor) && !Array.isArray(inputs)) return inputs;
  const signature = model.modelSignature as { inputs?: Record<string, { resourceId?: number }> } | undefined;
  const names = model.inputNodes.filter((name) => signature?.inputs?.[name]?.resourceId == null);
  const tensors = asList(inputs);
  return names.length === tensors.length ? Object.fromEntries(names.map((name, i) => [name, tensors[i]])) : undefined;
}

function prepareCall(model: GraphModel, inputs: ModelInputs, outputs?: string | string[]): GraphCall | undefined {
  const backend = wholeModelBackend();
  const named = backend && nameInputs(model, inputs);
  const outputNames = asList(outputs || model.outputNodes);
  if (backend === undefined || named == null || outputNames.length === 0) return undefined;
  let twin = twins.get(model);
  if (!twin?.fits(backend, model)) twins.set(model, (twin = new NativeGraph(backend, model)));
  return twin.prepare(named, outputNames);
}

/** Where both fail, programs get the message that they know, and the engine's as its cause. */
function withCause(error: unknown, cause: unknown): unknown {
  return error instanceof Error ? Object.assign(error, { cause }) : error;
}

export function runGraphModelsNatively(): void {
  override(
    GraphModel.prototype,
    'execute',
    (interpret) =>
      function (this: GraphModel, inputs, outputs) {
        const call = prepareCall(this, inputs, outputs);
        if (call === undefined) return interpret.call(this, inputs, outputs);
        try {
          return oneOrAll(call.backend.invokeModel('CallFunction', call, { inputs: call.inputs }));
        } catch (refusal) {
          try {
            const results = interpret.call(this, inputs, outputs);
            call.giveUp();
            return results;
          } catch (error) {
            throw withCause(error, refusal);
          }
        }
      },
  );
  override(
    GraphModel.prototype,
    'executeAsync',
    (interpret) =>
      async function (this: GraphModel, inputs, outputs) {
        const call = prepareCall(this, inputs, outputs);
        if (call === undefined) return interpret.call(this, inputs, outputs);
        try {
          const { tensors } = await call.backend.invokeAsync('CallFunction', call, { inputs: call.inputs });
          return oneOrAll(call.backend.toTensors(tensors));
        } catch (refusal) {
          const results = await interpret.call(this, inputs, outputs).catch((error: unknown) => {
            throw withCause(error, refusal);
          });
          call.giveUp();
          return results;
        }
      },
  );
}

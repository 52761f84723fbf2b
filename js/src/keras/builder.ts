// Makes TF.js's model from the engine's description. Each layer is TF.js's own where the engine says that this will do.
import * as tf from '@tensorflow/tfjs';
import { asList } from '../tfjs/lists';
import { withInnerLayers, type Layer } from '../tfjs/classes';
import { withOwnInnerModels } from '../tfjs/disposal';
import { attachOptions } from '../tfjs/layer_calls';
import { extendChain, startChain } from '../tfjs/sequential';
import { inCamelCase, makeLayer, verbatim } from '../tfjs/serialization';
import { dtypeOf, type Config, type GraphDescription, type StepDescription } from './description';
import { EngineLayer, tfjsName, type EngineModel } from './engine_layer';
import { adoptHeldLayers } from './held_layers';
import { withoutHostMarks } from './own_layers';

export interface BuildOptions {
  weightsFollow: boolean;
  /** For another back end, on which the engine's layers would be slow, and could not be trained. */
  onlyPredictsTheSame: boolean;
}

export class Builder {
  /** The program's own layers, whose weights the engine does not know. */
  readonly hosts: Layer[] = [];
  private readonly made = new Map<number, Layer>();

  constructor(
    private readonly source: EngineModel,
    private readonly options: BuildOptions,
  ) {}

  build(): tf.LayersModel {
    const { layers, inputs, weights, outputNames } = this.source.description;
    const model = layers[0].graph ? (this.layerFor(0) as tf.LayersModel) : this.aroundOneLayer(inputs);
    if (!(model instanceof tf.Sequential)) model.outputNames = outputNames;
    const renamed = new Map(layers.flatMap(({ name }) => (tfjsName(name) === name ? [] : [[name, tfjsName(name)]])));
    weights.forEach(({ name }, id) => {
      const parts = name.split('/').map((part) => renamed.get(part) ?? part);
      Object.assign(this.source.weights[id] ?? {}, { originalName: parts.join('/') });
    });
    return model;
  }

  /** The weights that Keras would train, in the order in which its optimizer keeps their state. */
  trainedWeights(id = 0): tf.LayerVariable[] {
    const { description, weights } = this.source;
    const { graph, holdsHosts, weights: ids } = description.layers[id];
    if (graph) return [...new Set(graph.layers.flatMap((inner) => this.trainedWeights(inner)))];
    if (holdsHosts) return this.layerFor(id).trainableWeights;
    // Keras makes the factors of a low-rank update last.
    const rank = (each: number) => Number(description.weights[each].adapter);
    return [...ids]
      .sort((a, b) => rank(a) - rank(b))
      .flatMap((each) => (weights[each]?.trainable ? weights[each] : []));
  }

  /** Frees the weights of the layers made so far, after a build has failed. */
  dispose(): void {
    const weights = [...this.made.values()].flatMap((layer) => layer.weights);
    tf.dispose(weights.map((weight) => (weight as unknown as { val: tf.Variable }).val));
  }

  private aroundOneLayer(inputIds: number[]): tf.LayersModel {
    const { layers } = this.source.description;
    const inputs = inputIds.map((id) => this.inputFor(id, true));
    const fileCall = { arguments: {}, dtypes: [] };
    const outputs = this.layerFor(0).apply(inputs, { fileCall }) as tf.SymbolicTensor[];
    return tf.model({ inputs, outputs, name: `${tfjsName(layers[0].name)}_model` });
  }

  private layerFor(id: number): Layer {
    let layer = this.made.get(id);
    if (layer === undefined) this.made.set(id, (layer = this.make(id)));
    return layer;
  }

  private make(id: number): Layer {
    const { name, trainable, graph, className, config, holdsHosts, inTfjs } = this.source.description.layers[id];
    if (graph) return this.modelOf(graph, tfjsName(name), trainable);
    if (holdsHosts) {
      const own = withoutHostMarks({ class_name: className, config });
      const layer = makeLayer(own.class_name as string, own.config as Config, this.options.weightsFollow);
      this.hosts.push(layer);
      return layer;
    }
    const willDo = inTfjs && (inTfjs.trainsTheSame || this.options.onlyPredictsTheSame);
    return willDo
      ? makeLayer(className, { ...inTfjs.config, name: tfjsName(name) }, true)
      : new EngineLayer(this.source, id);
  }

  /** With `exact`, a save keeps the file's dtype, such as int64, and not the one that TF.js holds it in. */
  private inputFor(id: number, exact: boolean): tf.SymbolicTensor {
    const { name, config } = this.source.description.layers[id];
    const { batch_input_shape: batchShape, dtype = 'float32' } = config as {
      batch_input_shape?: tf.Shape;
      dtype?: string;
    };
    if (!batchShape)
      throw new Error(`The file does not say what shape the input '${name}' has. Save the model once it is built.`);
    const input = tf.input({ name: tfjsName(name), batchShape, dtype: dtypeOf({ dtype }) });
    const saved = { ...input.sourceLayer.getConfig(), dtype };
    if (exact) Object.defineProperty(input.sourceLayer, 'getConfig', { value: () => saved });
    return input;
  }

  private modelOf({ sequential, steps, inputs, outputs }: GraphDescription, name: string, trainable: boolean) {
    const { layers } = this.source.description;
    const values: tf.SymbolicTensor[][] = [];
    const dtypeAt = ([step, output]: number[]) =>
      (steps[step].outputs?.[output].dtype ?? (inputs.includes(step) && layers[steps[step].layer].config.dtype)) ||
      values[step][output].dtype;
    const feedsOps = (step: number) =>
      steps.some(
        (each) => each.inputs.some(([from]) => from === step) && (layers[each.layer].className ?? 'Op') === 'Op',
      );
    const chain = sequential ? tf.sequential({ name }) : undefined;
    steps.forEach((step, at) => {
      if (inputs.includes(at)) {
        values[at] = [this.inputFor(step.layer, feedsOps(at))];
        const [own, implied] = [step, steps[1]].map((each) => layers[each?.layer]?.config?.batch_input_shape);
        if (chain)
          startChain(chain, values[at][0], `${own}` === `${implied}` && layers[step.layer].name.endsWith('_input'));
        return;
      }
      const layer = this.layerFor(step.layer);
      const isNew = !layer.built;
      const apply = (given: tf.SymbolicTensor[]) => applyStep(layer, step, given, step.inputs.map(dtypeAt) as string[]);
      values[at] = chain
        ? extendChain(chain, layer, apply)
        : apply(step.inputs.map(([from, output]) => values[from][output]));
      if (isNew && layers[step.layer].holdsHosts) adoptHeldLayers(layer, values[at][0].inputs);
      if (isNew && !(layer instanceof EngineLayer) && !layers[step.layer].graph) this.adoptWeights(layer, step.layer);
    });
    const ends = {
      inputs: inputs.map((step) => values[step][0]),
      outputs: outputs.map(([step, output]) => values[step][output]),
    };
    return withKerasFreezing(chain ? withOwnInnerModels(chain) : tf.model({ ...ends, name }), trainable);
  }

  /** Matches the weights of one of TF.js's layers with the engine's, and takes their values from it. */
  private adoptWeights(layer: Layer, id: number): void {
    const { backend, model, description, weights } = this.source;
    const { weights: ids, holdsHosts, trainable } = description.layers[id];
    if (holdsHosts) return;
    for (const each of ids) {
      const ending = (name: string) =>
        name
          .split('/')
          .slice(layer instanceof tf.RNN || !('layer' in layer) ? -1 : -2)
          .join('/');
      const named = layer.weights.filter(
        (weight) => ending(weight.originalName) === ending(description.weights[each].name),
      );
      weights[each] = named.find((weight) => !weights.includes(weight));
      if (!weights[each])
        throw new Error(`TF.js's layer '${layer.name}' has no weight ${description.weights[each].name}.`);
    }
    if (!trainable) layer.trainable = false;
    const values = backend.toTensors(backend.invoke('TakeWeights', { model, ids }).tensors);
    values.forEach((value, i) => (weights[ids[i]]?.read() as tf.Variable).assign(value));
    tf.dispose(values);
  }
}

function applyStep(
  layer: Layer,
  step: StepDescription,
  inputs: tf.SymbolicTensor[],
  dtypes: string[],
): tf.SymbolicTensor[] {
  if (layer instanceof EngineLayer) {
    const fileCall = { arguments: step.arguments, dtypes, outputs: step.outputs };
    return asList(layer.apply(inputs, { fileCall }) as tf.SymbolicTensor[]);
  }
  const outputs = asList(
    layer.apply(inputs.length === 1 ? inputs[0] : inputs, verbatim(step.arguments)) as tf.SymbolicTensor[],
  );
  // TF.js takes every layer's outputs to be floats, and casts them.
  if (layer instanceof tf.LayersModel)
    outputs.forEach((output, i) => Object.assign(output, { dtype: layer.outputs[i].dtype }));
  attachOptions(outputs, inCamelCase(step.arguments) as Config);
  return outputs;
}

/** Makes the model's `trainable` reach every layer within it, as it does in Keras. */
function withKerasFreezing(model: tf.LayersModel, trainable: boolean): tf.LayersModel {
  const own = Object.assign(model, { trainable_: trainable });
  return Object.defineProperty(model, 'trainable', {
    get: () => own.trainable_,
    set(next: boolean) {
      for (const layer of withInnerLayers(model).slice(1)) layer.trainable = next;
      own.trainable_ = next;
    },
  });
}

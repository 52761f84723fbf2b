// The layers of a topology whose classes the program has registered. The engine leaves those to TF.js.
import { camelCase, isLayerClass, isProgramsClass } from '../tfjs/serialization';
import type { Config } from './description';

/** The prefix of a class name by which the engine knows a layer that JavaScript computes. */
const HOST = 'Host>';
const HOLDERS = ['layer', 'backward_layer', 'cell', 'cells'];

const configOf = (description: Config) => (description.config ?? {}) as Config;

/** The layers of a model. Empty for any other layer. */
function layersOf(description: Config): Config[] {
  const config = configOf(description);
  return (Array.isArray(config) ? config : Array.isArray(config.layers) ? config.layers : []) as Config[];
}

const heldBy = (description: Config) =>
  HOLDERS.flatMap((key) => configOf(description)[key] ?? []).filter((each) => typeof each === 'object') as Config[];

/** Keras 2 puts a package before the name, and Keras 3 has that apart. */
function ownClassOf({ class_name: name, registered_name: registered }: Config): string | undefined {
  return [registered, name, String(name).split('>').at(-1)].find(
    (each) => typeof each === 'string' && isLayerClass(each) && isProgramsClass(each),
  ) as string | undefined;
}

function usesOwnCode(description: Config): boolean {
  const { activation, recurrent_activation } = configOf(description);
  const isOwnActivation = (name: unknown) => typeof name === 'string' && isProgramsClass(camelCase(name));
  return (
    ownClassOf(description) !== undefined ||
    [activation, recurrent_activation].some(isOwnActivation) ||
    [...heldBy(description), ...layersOf(description)].some(usesOwnCode)
  );
}

/** Puts the prefix on the classes of the program's own layers, in place. */
export function markOwnLayers(topology: Config): Config {
  for (const layer of layersOf((topology.model_config ?? topology) as Config)) {
    if (layersOf(layer).length > 0 && ownClassOf(layer) === undefined) markOwnLayers(layer);
    else if (usesOwnCode(layer)) layer.class_name = HOST + (ownClassOf(layer) ?? layer.class_name);
  }
  return topology;
}

export function withoutHostMarks(description: Config): Config {
  const name = String(description.class_name);
  return { ...description, class_name: name.startsWith(HOST) ? name.slice(HOST.length) : name };
}

/** Whether TF.js lacks the class of any layer. */
export const hasUnknownLayers = (description: Config): boolean =>
  !isLayerClass(String(description.class_name)) ||
  [...heldBy(description), ...layersOf(description)].some(hasUnknownLayers);

// How TF.js turns a file's topology into objects, and back. On the way it puts keys and strings into another letter
// case, which loses some. It leaves alone only what is under the key `name`.
import { layers, LayersModel } from '@tensorflow/tfjs';
import { fromJson, toJson } from '../engine/json';
import { withOwnInnerModels } from './disposal';
import { classMap, isBuiltIn, type Layer } from './classes';

type Config = Record<string, unknown>;
export type WeightSpec = { name: string; shape: number[] };
export type MarkedFile = { topology: Config; specs: WeightSpec[] };
type FromConfig = (modelClass: unknown, config: Config, customObjects?: object, weightsFollow?: boolean) => unknown;

const isObject = (value: unknown): value is Config => typeof value === 'object' && value !== null;

const classNamed = (name: string) => (Object.hasOwn(classMap(), name) ? classMap()[name][0] : undefined);

/** Initializers and activations are in the same table. */
export const isLayerClass = (name: string) => Object.prototype.isPrototypeOf.call(layers.Layer, classNamed(name) ?? {});
export const isProgramsClass = (name: string) => classNamed(name) !== undefined && !isBuiltIn(classMap()[name][0]);

export const camelCase = (text: string) =>
  text.length > 1 ? text.replace(/_+(\w|$)/g, (_, letter: string) => letter.toUpperCase()) : text;

export const snakeCase = (text: string) => text.replace(/([a-z\d])([A-Z])/g, '$1_$2').toLowerCase();

export function inCamelCase(value: unknown): unknown {
  if (typeof value === 'string') return camelCase(value);
  if (Array.isArray(value)) return value.map(inCamelCase);
  if (!isObject(value)) return value;
  const convert = ([key, each]: [string, unknown]) => [camelCase(key), key === 'name' ? each : inCamelCase(each)];
  return Object.fromEntries(Object.entries(value).map(convert));
}

/** One of TF.js's classes or the program's, from a file's config. Its weights start as zeros if others follow. */
export function makeLayer(className: string, config: Config, weightsFollow: boolean): Layer {
  const [layerClass, fromConfig] = classMap()[className];
  const layer = (fromConfig as FromConfig)(layerClass, inCamelCase(config) as Config, {}, weightsFollow) as Layer;
  layer.setFastWeightInitDuringBuild(weightsFollow);
  return layer;
}

const VERBATIM = '\u0000verbatim:';

/** A value that `toJSON` does not change. `unwrapVerbatim` gives it back. */
export const verbatim = (value: unknown) => ({ name: VERBATIM + toJson(value) });

export function unwrapVerbatim(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unwrapVerbatim);
  if (!isObject(value)) return value;
  if (typeof value.name === 'string' && value.name.startsWith(VERBATIM))
    return fromJson(value.name.slice(VERBATIM.length));
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, unwrapVerbatim(each)]));
}

/**
 * A model's class sees only its config, and that in camel case. This gives the config a member through which it gets
 * the whole topology and the shapes of the weights, and which JSON leaves out.
 */
export function withSource(topology: Config, specs: WeightSpec[]): Config {
  const description = { ...((topology.model_config ?? topology) as Config) };
  const copy = topology.model_config ? { ...topology, model_config: description } : description;
  const source = {
    get name() {
      return toJson({ topology: copy, specs: specs.map(({ name, shape }) => ({ name, shape })) });
    },
  };
  Object.defineProperty(source, 'toJSON', { value: () => undefined });
  const { config } = description;
  description.config = { ...(Array.isArray(config) ? { layers: config } : (config as Config)), weft_source: source };
  return copy;
}

/** `build` gets the topologies that `withSource` has marked. It gives undefined to leave one to TF.js. */
export function buildMarkedModelsWith(
  build: (file: MarkedFile, weightsFollow: boolean) => LayersModel | undefined,
): void {
  const reader = (name: string, stock?: FromConfig): FromConfig => {
    return (modelClass, config, customObjects, weightsFollow = false) => {
      const source = config.weftSource as { name: string } | undefined;
      const model = source && build(fromJson(source.name), weightsFollow);
      if (!model && !stock) throw new Error(`Only the loadLayersModel of weft reads a ${name} from this handler.`);
      return model ?? withOwnInnerModels(stock?.(modelClass, config, customObjects, weightsFollow) as LayersModel);
    };
  };
  for (const name of ['Model', 'Functional', 'Sequential']) {
    const [modelClass, stock] = classMap()[name];
    classMap()[name] = [modelClass, reader(name, stock as FromConfig)];
    classMap()[`WeftOnly>${name}`] = [LayersModel, reader(`WeftOnly>${name}`)];
  }
}

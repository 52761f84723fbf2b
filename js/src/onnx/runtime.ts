// Puts the engine behind onnxruntime-common.
import { env, InferenceSession, registerBackend, type InferenceSessionFactory } from 'onnxruntime-common';
import { WEFT_VERSION } from '../version';
import { checkSessionOptions } from './options';
import type { OnnxPlatform } from './platform';
import { Session } from './session';

type Options = InferenceSession.SessionOptions;

/** Below ONNX Runtime's own, and under other names, so that a program can hold both and compare them. */
const PRIORITY = 0;
const backendName = (provider: string) => `weft-${provider}`;

export interface OnnxRuntime {
  InferenceSession: InferenceSessionFactory;
  listSupportedBackends(): { name: string; bundled: boolean }[];
}

/** Gives the first of the listed providers that starts, since the list is an order of preference. */
async function chooseProvider(platform: OnnxPlatform, { executionProviders = [] }: Options): Promise<string> {
  if (!Array.isArray(executionProviders)) throw new TypeError('executionProviders must be an array.');
  const available = platform.providers();
  const names: string[] = executionProviders.map((each) => (typeof each === 'string' ? each : each?.name));
  const reasons = [];
  for (const name of names.length === 0 ? [available[0]] : names) {
    try {
      if (!available.includes(name)) throw new Error(`here it has only ${available.join(', ')}`);
      await platform.open(name);
      return name;
    } catch (error) {
      reasons.push(`no execution provider ${name}: ${(error as Error).message}`);
    }
  }
  throw new Error(`weft has ${reasons.join('; ')}`);
}

/** The arguments of `create`, with the options apart. They come last, after a buffer's offset and length. */
function splitOptions([source, ...rest]: unknown[]): [head: unknown[], options: Options] {
  if (typeof rest[0] !== 'number') return [[source], rest[0] === undefined ? {} : (rest[0] as Options)];
  const [offset, length = (source as ArrayBuffer).byteLength - offset, options = {}] = rest as [
    number,
    number?,
    Options?,
  ];
  return [[source, offset, length], options];
}

export function installRuntime(platform: OnnxPlatform): OnnxRuntime {
  for (const provider of platform.providers()) {
    const backend = {
      init: async () => undefined,
      async createInferenceSessionHandler(source: string | Uint8Array, options: Options = {}) {
        checkSessionOptions(options);
        return Session.open(platform, await platform.open(provider), source, options);
      },
    };
    registerBackend(backendName(provider), backend, PRIORITY);
  }
  Object.defineProperty(env.versions, 'weft', { value: WEFT_VERSION, enumerable: true });

  async function create(...args: unknown[]): Promise<InferenceSession> {
    const [head, options] = splitOptions(args);
    if (typeof options !== 'object' || options === null) throw new TypeError("'options' must be an object.");
    const executionProviders = [backendName(await chooseProvider(platform, options))];
    return Reflect.apply(InferenceSession.create, InferenceSession, [...head, { ...options, executionProviders }]);
  }
  return {
    InferenceSession: new Proxy(InferenceSession, {
      get: (target, key) => (key === 'create' ? create : Reflect.get(target, key)),
    }),
    listSupportedBackends: () => platform.providers().map((name) => ({ name, bundled: true })),
  };
}

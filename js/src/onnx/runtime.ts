// Puts the engine behind onnxruntime-common.
import { env, InferenceSession, registerBackend, type InferenceSessionFactory } from 'onnxruntime-common';
import { WEFT_VERSION } from '../version';
import { checkSessionOptions } from './options';
import type { Platform } from './platform';
import { Services } from './services';
import { Session } from './session';

type Options = InferenceSession.SessionOptions;

/** Below ONNX Runtime's own, and under other names, so that a program can hold both and compare them. */
const PRIORITY = 0;
const backendName = (provider: string) => `weft-${provider}`;

export interface Runtime {
  InferenceSession: InferenceSessionFactory;
  listSupportedBackends(): { name: string; bundled: boolean }[];
}

/** The list is an order of preference, so it is enough that one can run. */
function chooseProvider(available: readonly string[], { executionProviders = [] }: Options): string {
  if (!Array.isArray(executionProviders)) throw new TypeError('executionProviders must be an array.');
  const names: string[] = executionProviders.map((each) => (typeof each === 'string' ? each : each?.name));
  const chosen = names.length === 0 ? available[0] : names.find((name) => available.includes(name));
  if (chosen !== undefined) return chosen;
  throw new Error(`weft has no execution provider ${names.join(' or ')} here. It has ${available.join(' and ')}.`);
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

export function installRuntime(platform: Platform): Runtime {
  for (const provider of platform.providers()) {
    let services: Services;
    const backend = {
      async init() {
        services = new Services(await platform.openEngine(provider));
      },
      createInferenceSessionHandler(source: string | Uint8Array, options: Options = {}) {
        checkSessionOptions(options);
        return Session.open(platform, services, source, options);
      },
    };
    registerBackend(backendName(provider), backend, PRIORITY);
  }
  Object.defineProperty(env.versions, 'weft', { value: WEFT_VERSION, enumerable: true });

  async function create(...args: unknown[]): Promise<InferenceSession> {
    const [head, options] = splitOptions(args);
    if (typeof options !== 'object' || options === null) throw new TypeError("'options' must be an object.");
    const executionProviders = [backendName(chooseProvider(platform.providers(), options))];
    return Reflect.apply(InferenceSession.create, InferenceSession, [...head, { ...options, executionProviders }]);
  }
  return {
    InferenceSession: new Proxy(InferenceSession, {
      get: (target, key) => (key === 'create' ? create : Reflect.get(target, key)),
    }),
    listSupportedBackends: () => platform.providers().map((name) => ({ name, bundled: true })),
  };
}

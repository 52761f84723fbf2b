import {
  findBackendFactory,
  getBackend,
  getGradient,
  getKernelsForBackend,
  registerBackend,
  registerKernel,
  util,
  type KernelConfig,
  type KernelFunc,
} from '@tensorflow/tfjs-core';
import { beforeAssignment } from '../tfjs/engine';
import { callKernelsDirectly } from '../tfjs/kernel_calls';
import { registeredKernel, registryRevision } from '../tfjs/registries';
import { activeBackend } from './active';
import type { WeftBackend } from './backend';
import { borrowMissingKernels } from './borrowed_kernels';
import { hasEngineGradient, registerGradients } from './gradients';
import { kernelsOf } from './kernels';
import { DIFFERENTIATED_KERNEL } from './pullback';

const OWN_KERNEL = Symbol.for('weft.kernel');

function registerKernels(weft: WeftBackend, backendName: string): WeftBackend {
  beforeAssignment((variable, value) => {
    if (!variable.isDisposed && value.dtype === variable.dtype && util.arraysEqual(value.shape, variable.shape)) {
      activeBackend()?.prepareAssignment(variable, value);
    }
  });
  for (const [kernelName, kernelFunc] of kernelsOf(weft)) {
    // A library may have registered its own before the back end started.
    if (registeredKernel(kernelName, backendName) !== undefined) continue;
    registerKernel({ kernelName, backendName, kernelFunc: Object.assign(kernelFunc, { [OWN_KERNEL]: true }) });
  }
  registerGradients(weft.table);
  borrowMissingKernels((name) => isOwn(registeredKernel(DIFFERENTIATED_KERNEL, name)));
  callKernelsDirectly({
    find: (name) => rulesInForce().kernels.get(name),
    share({ dataId }) {
      const data = activeBackend()?.storage.find(dataId);
      return data !== undefined && ++data.refs > 0;
    },
  });
  return weft;
}

const isOwn = (kernel: KernelConfig | undefined) => kernel !== undefined && OWN_KERNEL in kernel.kernelFunc;

export function register(weft: WeftBackend, backendName: string, priority: number): void {
  if (findBackendFactory(backendName) !== null) return;
  registerBackend(backendName, () => weft.acquire(), priority);
  registerKernels(weft, backendName);
}

/** For a back end that starts asynchronously. It does so once, when TF.js first asks for it. */
export function registerLater(backendName: string, priority: number, start: () => Promise<WeftBackend>): void {
  if (findBackendFactory(backendName) !== null) return;
  let started: Promise<WeftBackend> | undefined;
  const factory = async () =>
    (await (started ??= start().then((weft) => registerKernels(weft, backendName)))).acquire();
  registerBackend(backendName, factory, priority);
}

interface Rules {
  revision: number;
  backendName: string;
  /** The kernels of the back end in use that the program has not replaced. */
  kernels: Map<string, KernelFunc>;
  /** One kernel and one gradient that the program has replaced. Each is empty if there is none. */
  kernel: string;
  gradient: string;
}

let rules: Rules | undefined;

export function rulesInForce(): Rules {
  const revision = registryRevision();
  const backendName = getBackend();
  if (revision === rules?.revision && backendName === rules.backendName) return rules;
  const own = getKernelsForBackend(backendName).filter(isOwn);
  const kernels = new Map(own.map(({ kernelName, kernelFunc }) => [kernelName, kernelFunc]));
  const rows = own.length > 0 ? [...(activeBackend()?.table.values() ?? [])].filter(({ isKernel }) => isKernel) : [];
  const kernel = rows.find(({ name }) => !kernels.has(name))?.name ?? '';
  const gradient = rows.find((row) => !hasEngineGradient(row, getGradient(row.name)))?.name ?? '';
  // Draw returns its input tensor, and a direct call takes only kernels that return new data.
  kernels.delete('Draw');
  return (rules = { revision, backendName, kernels, kernel, gradient });
}

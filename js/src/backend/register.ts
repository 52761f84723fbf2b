import {
  findBackendFactory,
  getBackend,
  getGradient,
  registerBackend,
  registerKernel,
  util,
  type KernelConfig,
} from '@tensorflow/tfjs-core';
import { beforeAssignment } from '../tfjs/engine';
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

let replaced = { revision: -1, backendName: '', kernel: '', gradient: '' };

/** A kernel of the back end in use, and a gradient, that the program has replaced. Each is empty if there is none. */
export function replacedRules({ table }: WeftBackend): { kernel: string; gradient: string } {
  const [revision, backendName] = [registryRevision(), getBackend()];
  if (revision !== replaced.revision || backendName !== replaced.backendName) {
    const kernels = [...table.values()].filter(({ isKernel }) => isKernel);
    const kernel = kernels.find(({ name }) => !isOwn(registeredKernel(name, backendName)));
    const gradient = kernels.find((row) => !hasEngineGradient(row, getGradient(row.name)));
    replaced = { revision, backendName, kernel: kernel?.name ?? '', gradient: gradient?.name ?? '' };
  }
  return replaced;
}

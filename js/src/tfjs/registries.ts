// TF.js's tables of kernels and gradients, which all its copies share. It tells nobody when they change.
import { env, type GradConfig, type KernelConfig } from '@tensorflow/tfjs-core';
import { isFirst, override } from './patch';

const REVISION = Symbol.for('weft.revision');
type Registry<T> = Map<string, T> & { [REVISION]?: number };

const registry = <T>(name: string) => env().global._tfGlobals.get(name) as Registry<T>;
const kernels = registry<KernelConfig>('kernelRegistry');
const gradients = registry<GradConfig>('gradRegistry');

if (isFirst(gradients, 'counting')) {
  for (const table of [kernels, gradients] as unknown as Record<'set' | 'delete', () => unknown>[]) {
    for (const name of ['set', 'delete'] as const) {
      override(table, name, (change, ...given) => {
        gradients[REVISION] = registryRevision() + 1;
        return change.apply(table, given);
      });
    }
  }
}

/** It grows whenever a kernel or a gradient is registered or removed. */
export const registryRevision = (): number => gradients[REVISION] ?? 0;

export const allGradients = (): ReadonlyMap<string, GradConfig> => new Map(gradients);

/** Each further copy of TF.js, such as the one inside tfjs-layers, registers all of its gradients again. */
export function afterStockGradients(listener: (stock: ReadonlyMap<string, GradConfig>) => void): void {
  if (!isFirst(gradients, 'stock')) return;
  let run = new Map<string, GradConfig>();
  override(gradients, 'set', (set, name, config) => {
    set.call(gradients, name, config);
    // They come in the order of their names.
    if (name === 'Abs') run = new Map();
    run.set(name, config);
    if (name === 'ZerosLike' && run.has('Abs') && run.has('Conv2D')) {
      const stock = run;
      run = new Map();
      listener(stock);
    }
    return gradients;
  });
}

/** `find` is asked for each kernel that is not registered. */
export function onMissingKernel(find: (backendName: string, kernelName: string) => KernelConfig | undefined): void {
  if (!isFirst(kernels, 'missing')) return;
  override(kernels, 'get', (get, key) => {
    const registered = get.call(kernels, key);
    if (registered !== undefined) return registered;
    const [backendName] = key.split('_');
    return find(backendName, key.slice(backendName.length + 1));
  });
}

/** Only one that is registered under this very name. */
export const registeredKernel = (kernelName: string, backendName: string): KernelConfig | undefined =>
  Map.prototype.get.call(kernels, `${backendName}_${kernelName}`);

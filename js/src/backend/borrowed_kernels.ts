// Libraries register their own kernels for the back ends that they know: tfjs-node's, and the one in plain JavaScript.
import { Tensor, type KernelConfig, type TensorInfo } from '@tensorflow/tfjs-core';
import { makeTensor, quietCpuBackend } from '../tfjs/engine';
import { onMissingKernel, registeredKernel } from '../tfjs/registries';
import { activeBackend, BACKEND_NAME } from './active';

const setUp = new WeakSet<KernelConfig>();

/** The ops that it calls run on weft. Values that it asks the cpu back end for move there, and come back when used. */
function onCpu(kernel: KernelConfig): KernelConfig {
  return {
    ...kernel,
    kernelFunc({ inputs, attrs }) {
      const backend = quietCpuBackend();
      if (!setUp.has(kernel)) kernel.setupFunc?.(backend);
      setUp.add(kernel);
      const results = kernel.kernelFunc({ inputs, attrs, backend });
      const adopt = (result: TensorInfo) =>
        result instanceof Tensor || activeBackend()?.storage.find(result.dataId) ? result : makeTensor(result, backend);
      return Array.isArray(results) ? results.map(adopt) : adopt(results);
    },
  };
}

export function borrowMissingKernels(isWeft: (backendName: string) => boolean): void {
  onMissingKernel((backendName, kernelName) => {
    if (!isWeft(backendName)) return undefined;
    const native = registeredKernel(kernelName, 'tensorflow') ?? registeredKernel(kernelName, BACKEND_NAME);
    const plain = registeredKernel(kernelName, 'cpu');
    return native ?? (plain && onCpu(plain));
  });
}

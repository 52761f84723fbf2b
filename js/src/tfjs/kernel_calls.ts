// A shorter way from an op to one of weft's kernels. For tiny tensors, TF.js's own costs as much as the kernel does.
import { engine, keep, type KernelFunc, type NamedAttrMap, type Tensor, type TensorInfo } from '@tensorflow/tfjs-core';
import { isObserved, makeTensor } from './engine';
import { isFirst, override } from './patch';

interface Internals extends Pick<ReturnType<typeof engine>, 'state' | 'backend' | 'isTapeOn' | 'ENV'> {
  runKernel(name: string, inputs: Record<string, Tensor>, attributes?: NamedAttrMap): Tensor | Tensor[];
  getTensorsForGradient(name: string, inputs: object, outputs: Tensor[]): Tensor[];
  saveTensorsForBackwardMode(tensors: Tensor[]): Tensor[];
  addTapeNode(
    name: string,
    inputs: object,
    outputs: Tensor[],
    custom: null,
    saved: Tensor[],
    attributes?: object,
  ): void;
}

export interface DirectCalls {
  /** Undefined leaves the call to TF.js. A kernel must give infos, and not tensors. */
  find(name: string): KernelFunc | undefined;
  /** Adds a reference to the tensor's data. False leaves the saving to TF.js. */
  share(tensor: Tensor): boolean;
}

export function callKernelsDirectly({ find, share }: DirectCalls): void {
  if (!isFirst(engine(), 'runKernel')) return;
  const internals = engine() as unknown as Internals;
  // TF.js saves a tensor by a kernel and an entry on the tape, which only a second derivative needs.
  override(internals, 'saveTensorsForBackwardMode', function (save, tensors) {
    const isPlain = this.state.gradientDepth === 1;
    return tensors.map((tensor) =>
      isPlain && share(tensor) ? keep(makeTensor(tensor)) : save.call(this, [tensor])[0],
    );
  });
  override(internals, 'runKernel', function (runKernel, name, inputs, attrs) {
    const kernel = find(name);
    if (kernel === undefined || isObserved() || this.ENV.getBool('IS_TEST'))
      return runKernel.call(this, name, inputs, attrs);
    const { state, backend } = this;
    const isTaped = this.isTapeOn();
    state.kernelDepth++;
    try {
      const made = kernel({ inputs, attrs, backend });
      const outputs = Array.isArray(made)
        ? made.map((info) => makeTensor(info, backend))
        : [makeTensor(made as TensorInfo, backend)];
      if (isTaped) {
        const saved = this.saveTensorsForBackwardMode(this.getTensorsForGradient(name, inputs, outputs));
        this.addTapeNode(name, inputs, outputs, null, saved, attrs);
      }
      return Array.isArray(made) ? outputs : outputs[0];
    } finally {
      state.kernelDepth--;
    }
  });
}

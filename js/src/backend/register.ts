import { backend, findBackend, registerBackend, registerKernel, util, Variable } from '@tensorflow/tfjs-core';
import { WeftBackend } from './backend';
import { kernelsOf } from './kernels';

export const BACKEND_NAME = 'weft';

let watchesAssignments = false;

/** A back end is told of the new value, but not which variable takes it. */
function watchAssignments(): void {
  if (watchesAssignments) return;
  watchesAssignments = true;
  const { assign } = Variable.prototype;
  Variable.prototype.assign = function (value) {
    const { shape, dtype } = this;
    if (!this.isDisposed && value.dtype === dtype && util.arraysEqual(value.shape, shape)) {
      activeBackend()?.prepareAssignment(this, value);
    }
    assign.call(this, value);
  };
}

function registerKernels(weft: WeftBackend, backendName: string): WeftBackend {
  watchAssignments();
  for (const [kernelName, kernelFunc] of kernelsOf(weft)) registerKernel({ kernelName, backendName, kernelFunc });
  return weft;
}

export function register(weft: WeftBackend, backendName: string, priority: number): void {
  if (registerBackend(backendName, () => weft.acquire(), priority)) registerKernels(weft, backendName);
}

/** For a back end that starts asynchronously. It does so once, when TF.js first asks for it. */
export function registerLater(backendName: string, priority: number, start: () => Promise<WeftBackend>): void {
  let started: Promise<WeftBackend> | undefined;
  const factory = async () =>
    (await (started ??= start().then((weft) => registerKernels(weft, backendName)))).acquire();
  registerBackend(backendName, factory, priority);
}

/** The back end in use, if it is weft's under any name. */
export function activeBackend(): WeftBackend | undefined {
  const active = backend();
  return active instanceof WeftBackend ? active : undefined;
}

/** weft's back end, even while another is in use. TF.js moves tensors between the two. */
export function weftBackend(): WeftBackend {
  const found = activeBackend() ?? findBackend(BACKEND_NAME);
  if (!(found instanceof WeftBackend)) throw new Error(`The back end '${BACKEND_NAME}' has been removed.`);
  return found;
}

// Work that TF.js's tape sees as one kernel, and whose gradient the engine takes from its own rules.
import {
  engine,
  tidy,
  type GradConfig,
  type KernelFunc,
  type NamedAttrMap,
  type NamedTensorMap,
  type Tensor,
  type TensorInfo,
} from '@tensorflow/tfjs';
import type { WeftBackend } from '../backend/backend';
import { weftBackend } from '../backend/register';
import type { NativeObject } from '../engine/native_object';
import { asList } from './whole_model';

/** The attributes of the kernel, through which the forward pass hands its pullback to the gradient. */
interface Pass {
  forward: () => Tensor[];
  pullback?: NativeObject;
}

export const DIFFERENTIATED_KERNEL = 'WeftDifferentiated';

export const differentiatedKernel: KernelFunc = ({ inputs, attrs, backend }) => {
  const weft = backend as WeftBackend;
  const pass = attrs as unknown as Pass;
  weft.scheduler.record(0);
  const pullback = (pass.pullback = weft.create('OpenPullback', {}, { sources: Object.values(inputs) as Tensor[] }));
  let outputs: TensorInfo[] = [];
  try {
    tidy(() => void (outputs = weft.invoke('ClosePullback', { pullback }, { results: pass.forward() }).tensors));
  } finally {
    // The tape keeps the first output for exactly as long as it may ask for the gradient.
    if (outputs.length > 0) weft.calls.dataOf(outputs[0].dataId).watchers = new Set([() => pullback.release()]);
    else pullback.release();
  }
  return outputs;
};

export const differentiatedGradient: GradConfig = {
  kernelName: DIFFERENTIATED_KERNEL,
  outputsToSave: [true],
  gradFunc: (dy, _saved, attrs) => {
    const { pullback } = attrs as unknown as Pass;
    const found = weftBackend().invokeModel('PullBack', { pullback }, { gradients: asList(dy) });
    return Object.fromEntries(found.map((gradient, i) => [i, () => gradient]));
  },
};

/** Calls `forward`, which may depend on `sources`. Under a tape, it gets a first derivative and no higher one. */
export function withEngineGradient(sources: Tensor[], forward: () => Tensor[]): Tensor[] {
  if (!engine().isTapeOn()) return forward();
  const inputs = { ...sources } as unknown as NamedTensorMap;
  // A copy, since the tape has this array.
  return [...engine().runKernel<Tensor[]>(DIFFERENTIATED_KERNEL, inputs, { forward } as unknown as NamedAttrMap)];
}

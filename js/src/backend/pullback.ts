// Work that TF.js's tape sees as one kernel, and whose gradient the engine takes from its own rules, to any order.
import { tidy, type GradConfig, type Tensor, type TensorInfo } from '@tensorflow/tfjs-core';
import type { NativeObject } from '../engine/native_object';
import { isTapeOn, runKernel } from '../tfjs/engine';
import { weftBackend } from './active';
import type { WeftBackend } from './backend';

/** It must compute from its arguments, which the engine traces, and not from the original sources. */
type Forward = (sources: Tensor[]) => Tensor[];

/** The attributes of the kernel, through which the forward pass hands its pullback to the gradient. */
interface Pass {
  forward: Forward;
  /** If the results are gradients, the pullback that gives them. */
  earlier?: NativeObject;
  pullback?: NativeObject;
}

export const DIFFERENTIATED_KERNEL = 'WeftDifferentiated';

export function differentiatedKernel(backend: WeftBackend, sources: Tensor[], pass: Pass): TensorInfo[] {
  backend.scheduler.record(0);
  const { object, tensors } = backend.invoke('OpenPullback', { earlier: pass.earlier }, { sources });
  const pullback = (pass.pullback = object as NativeObject);
  let results: TensorInfo[] = [];
  try {
    tidy(() => {
      results = backend.invoke(
        'ClosePullback',
        { pullback },
        { results: pass.forward(backend.toTensors(tensors)) },
      ).tensors;
    });
  } catch (error) {
    pullback.release();
    throw error;
  }
  // An extra output that only the tape keeps, so its disposal says when the pullback is no longer needed.
  const token = backend.storage.write(new Float32Array(1), [], 'float32');
  token.watchers = new Set([() => pullback.release()]);
  return [{ dataId: token, shape: [], dtype: 'float32' }, ...results];
}

export function withEngineGradient(sources: Tensor[], forward: Forward, earlier?: NativeObject): Tensor[] {
  if (!isTapeOn()) return forward(sources);
  const [token, ...results] = runKernel<Tensor[]>(DIFFERENTIATED_KERNEL, sources, { forward, earlier } satisfies Pass);
  token.dispose();
  return results;
}

export const differentiatedGradient: GradConfig = {
  kernelName: DIFFERENTIATED_KERNEL,
  saveAllInputs: true,
  outputsToSave: [true],
  gradFunc: (dy, saved, attributes) => {
    const { pullback } = attributes as unknown as Pass;
    const backend = weftBackend();
    const sources = saved.slice(0, -1);
    const pull: Forward = (all) => {
      backend.scheduler.record(1);
      const { tensors } = backend.invoke('PullBack', { pullback }, { gradients: all.slice(sources.length) });
      return backend.toTensors(tensors);
    };
    const found = withEngineGradient([...sources, ...[dy].flat().slice(1)], pull, pullback);
    return Object.fromEntries(found.map((gradient, i) => [i, () => gradient]));
  },
};

// Work that TF.js's tape sees as one kernel, and whose gradient the engine takes from its own rules, to any order.
import { tidy, type GradConfig, type Tensor, type TensorInfo } from '@tensorflow/tfjs-core';
import type { NativeObject } from '../engine/native_object';
import { isTapeOn, runKernel } from '../tfjs/engine';
import { weftBackend } from './active';
import type { WeftBackend } from './backend';

/** It must compute from the tensors that it is given, and not from the sources that they stand for. */
type Forward = (sources: Tensor[]) => Tensor[];

/** The attributes of the kernel, through which the forward pass hands its pullback to the gradient. */
interface Pass {
  forward: Forward;
  /** Set if the results are gradients, to the pullback that gave them if there is one. */
  gradientOf?: { earlier?: NativeObject };
  pullback?: NativeObject;
}

export const DIFFERENTIATED_KERNEL = 'WeftDifferentiated';

/** TF.js's tape takes only float32 gradients, so a complex one goes by that name. The engine knows what it is. */
export function asGradient(info: TensorInfo): TensorInfo {
  info.dtype = 'float32';
  return info;
}

export function differentiatedKernel(backend: WeftBackend, sources: Tensor[], pass: Pass): TensorInfo[] {
  backend.scheduler.record(0);
  const { object, tensors } = backend.invoke('OpenPullback', { earlier: pass.gradientOf?.earlier }, { sources });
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
  // Only the tape keeps this output, and for exactly as long as it may ask for the gradient.
  const token = backend.storage.write(new Float32Array(1), [], 'float32');
  token.watchers = new Set([() => pullback.release()]);
  return [{ dataId: token, shape: [], dtype: 'float32' }, ...(pass.gradientOf ? results.map(asGradient) : results)];
}

function differentiated(sources: Tensor[], pass: Pass): Tensor[] {
  if (!isTapeOn()) return pass.forward(sources);
  const [token, ...results] = runKernel<Tensor[]>(DIFFERENTIATED_KERNEL, sources, pass);
  token.dispose();
  return results;
}

export const withEngineGradient = (sources: Tensor[], forward: Forward) => differentiated(sources, { forward });

/** The same, where `forward` gives gradients. */
export const withEngineDerivative = (sources: Tensor[], forward: Forward, earlier?: NativeObject) =>
  differentiated(sources, { forward, gradientOf: { earlier } });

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
      return backend.toTensors(tensors.map(asGradient));
    };
    const found = withEngineDerivative([...sources, ...[dy].flat().slice(1)], pull, pullback);
    return Object.fromEntries(found.map((gradient, i) => [i, () => gradient]));
  },
};

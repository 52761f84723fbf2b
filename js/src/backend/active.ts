import { backend, findBackend, getBackend, ready, setBackend } from '@tensorflow/tfjs-core';
import { isObserved } from '../tfjs/engine';
import type { WeftBackend } from './backend';

export const BACKEND_NAME = 'weft';

/** Not by its class, since another copy of this package may have made it. */
export function asWeft(candidate: unknown): WeftBackend | undefined {
  return (candidate as WeftBackend | null)?.isWeft ? (candidate as WeftBackend) : undefined;
}

/** The back end in use, if it is weft's under any name. */
export const activeBackend = () => asWeft(backend());

/** The same, unless a profile or a debug flag has to see each op. */
export const unobservedBackend = () => (isObserved() ? undefined : activeBackend());

/** weft's back end, even while another is in use. TF.js moves tensors between the two. */
export const startedBackend = () => activeBackend() ?? asWeft(findBackend(BACKEND_NAME));

export function weftBackend(): WeftBackend {
  const found = startedBackend();
  if (found === undefined) throw new Error(`The back end '${BACKEND_NAME}' has been removed.`);
  return found;
}

/** In a page it starts, and loads Keras's layers, only when it is asked to. Another back end that is in use stays so. */
export async function startEngine(): Promise<void> {
  await ready();
  if (startedBackend() === undefined) {
    // Only `setBackend` waits for one to start.
    const inUse = getBackend();
    await setBackend(BACKEND_NAME);
    await setBackend(inUse);
  }
  await startedBackend()?.engine.loadKerasLayers?.();
}

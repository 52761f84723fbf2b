import { backend, findBackend, getBackend, ready, setBackend } from '@tensorflow/tfjs-core';
import { isObserved } from '../tfjs/engine';
import type { WeftBackend } from './backend';

export const BACKEND_NAME = 'weft';

/** Tests a flag and not the class, since another copy of this package may have made the back end. */
export function asWeft(candidate: unknown): WeftBackend | undefined {
  return (candidate as WeftBackend | null)?.isWeft ? (candidate as WeftBackend) : undefined;
}

/** The back end in use, if it is weft's under any name. */
export const activeBackend = () => asWeft(backend());

/** `activeBackend`, but undefined while a profile or a debug flag has to see each op. */
export const unobservedBackend = () => (isObserved() ? undefined : activeBackend());

/** weft's back end, even while another is in use. TF.js moves tensors between the two. */
export const startedBackend = () => activeBackend() ?? asWeft(findBackend(BACKEND_NAME));

export function weftBackend(): WeftBackend {
  const found = startedBackend();
  if (found === undefined) throw new Error(`The back end '${BACKEND_NAME}' has been removed.`);
  return found;
}

/** Starts the engine and loads Keras's layers, which a page does only on demand. The back end in use stays in use. */
export async function startEngine(): Promise<void> {
  await ready();
  if (startedBackend() === undefined) {
    // `setBackend` is TF.js's only call that awaits the start of a given back end.
    const inUse = getBackend();
    await setBackend(BACKEND_NAME);
    await setBackend(inUse);
  }
  await startedBackend()?.engine.loadKerasLayers?.();
}

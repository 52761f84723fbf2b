import { io } from '@tensorflow/tfjs';
import { adaptForTfjs, needsConversion } from '../models/keras';
import { override } from '../tfjs/patch';

/**
 * Lets TF.js's own `loadLayersModel` read Keras 3 exports from HTTP and from files. That function cannot be replaced,
 * and TF.js refuses a second handler for a URL, so this extends its handlers.
 */
export function readKeras3Models(startBackend: () => Promise<unknown>): void {
  const handlers = [io.http('model.json'), io.browserFiles([new File([], 'model.json')])];
  for (const handler of handlers) {
    override(Object.getPrototypeOf(handler) as Required<io.IOHandler>, 'load', async function (load) {
      const artifacts = await load.call(this);
      if (!needsConversion(artifacts)) return artifacts;
      await startBackend();
      return adaptForTfjs(artifacts);
    });
  }
}

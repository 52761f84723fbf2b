// `weft/backend`: registers the back end `weft`, and needs only @tensorflow/tfjs-core.
import { WeftBackend } from './backend/backend';
import { BACKEND_NAME, register } from './backend/register';
import { loadEngine } from './node/load_engine';

/** Above TF.js's own back ends, and above tfjs-node's 3. */
const PRIORITY = 4;

export const backend = new WeftBackend(loadEngine());
register(backend, BACKEND_NAME, PRIORITY);

export type { EngineInfo } from './backend/backend';
export { WeftBackend };

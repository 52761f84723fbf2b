// `weft/backend`: registers the back end `weft`, and needs only @tensorflow/tfjs-core.
import { findBackend } from '@tensorflow/tfjs-core';
import { asWeft, BACKEND_NAME } from './backend/active';
import { WeftBackend } from './backend/backend';
import { register } from './backend/register';
import { loadEngine } from './node/load_engine';

/** Above TF.js's own back ends, and above tfjs-node's 3. */
const PRIORITY = 4;

/** Another copy of this package may have come first. */
export const backend = asWeft(findBackend(BACKEND_NAME)) ?? new WeftBackend(loadEngine());
register(backend, BACKEND_NAME, PRIORITY);

export type { EngineInfo } from './backend/backend';
export { WeftBackend };

// The back end of a Node process, on the addon or on WebAssembly. Importing this file registers it as `weft`.
import { findBackend } from '@tensorflow/tfjs-core';
import { asWeft, BACKEND_NAME } from '../backend/active';
import { WeftBackend } from '../backend/backend';
import { register } from '../backend/register';
import { loadEngine } from './load_engine';

/** Above TF.js's own back ends, and above tfjs-node's 3. */
const PRIORITY = 4;

/** Another copy of this package may have registered one already, and the two then share it. */
export const backend = asWeft(findBackend(BACKEND_NAME)) ?? new WeftBackend(loadEngine());
register(backend, BACKEND_NAME, PRIORITY);

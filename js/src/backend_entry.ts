// `weft/backend`: registers the back end `weft`, and needs only @tensorflow/tfjs-core.
import './node/native_backend';

export type { EngineInfo } from './backend/backend';

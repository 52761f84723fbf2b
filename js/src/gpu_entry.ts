// `weft/gpu`: the main entry, with the engine on an NVIDIA GPU. It throws, with the reason, if none can be used.
import { backend } from './node/native_backend';

export * from './index';

backend.invoke('SetDevice', { name: 'cuda' });

// `weft/gpu`: the main entry, with the engine on an NVIDIA GPU. It throws, with the reason, if none can be used.
import { backend } from './backend_entry';

export * from './index';

backend.invoke('SetDevice', { name: 'cuda' });

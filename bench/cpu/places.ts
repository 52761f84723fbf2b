// Where the benchmarks keep what they fetch and make.
import { homedir } from 'node:os';
import { join } from 'node:path';

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'weft', 'bench');

/** A folder for each runtime, from install-peers.sh. */
export const PEERS = join(cache, 'peers');
/** A folder for each model, with its conversions, its input and its expected results. */
export const MODELS = join(cache, 'models');

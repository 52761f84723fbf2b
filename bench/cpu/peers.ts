// The peers: how each is installed, and the command that starts its runner.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { run, type Command } from './commands';
import { PEERS } from './places';

export type Peers = Record<string, (threads: number) => Command>;

const RUNNERS = join(__dirname, 'runners');
const OPENVINO_RUNNER = join(PEERS, 'openvino', 'run_openvino');
const NODE_RUNNERS = join(PEERS, 'node');

export const TFJS_NODE = join(NODE_RUNNERS, 'node_modules', '@tensorflow', 'tfjs-node');
/** Node would load the system's C++ library, which may be too old for conda's TensorFlow. */
export const NODE_FOR_TFJS_NODE = [
  'env',
  `LD_PRELOAD=${join(PEERS, 'tensorflow', 'lib', 'libstdc++.so.6')}`,
  process.execPath,
];

/** `packages` names a folder that pip has filled. */
export function python(environment: 'tensorflow' | 'pytorch', script: string, packages?: string): Command {
  const path = packages === undefined ? '' : join(PEERS, packages);
  return ['env', `PYTHONPATH=${path}`, join(PEERS, environment, 'bin', 'python'), '-B', '-s', join(RUNNERS, script)];
}

/** NumPy's OpenBLAS computes nothing here, and its idle threads would spin. */
function withThreads(threads: number, command: Command): Command {
  const pools = ['OMP_NUM_THREADS', 'MKL_NUM_THREADS', 'TF_NUM_INTRAOP_THREADS', 'TF_NUM_INTEROP_THREADS'];
  return ['env', ...pools.map((name) => `${name}=${threads}`), 'OPENBLAS_NUM_THREADS=1', ...command];
}

const tfjsNode = (threads: number) =>
  withThreads(threads, [...NODE_FOR_TFJS_NODE, join(NODE_RUNNERS, 'run_tfjs.js'), 'tensorflow']);

export const INFERENCE_PEERS: Peers = {
  'tfjs-wasm': () => [process.execPath, join(NODE_RUNNERS, 'run_tfjs.js'), 'wasm'],
  'tfjs-node': tfjsNode,
  tflite: (threads) => withThreads(threads, [...python('tensorflow', 'run_tflite.py', 'litert'), `${threads}`]),
  onnxrt: (threads) => [process.execPath, join(NODE_RUNNERS, 'run_onnxruntime.js'), `${threads}`],
  openvino: (threads) => [OPENVINO_RUNNER, `${threads}`],
};

export const TRAINING_PEERS: Peers = {
  'tfjs-node': tfjsNode,
  keras: (threads) => withThreads(threads, python('tensorflow', 'run_keras.py')),
  'keras-xla': (threads) => withThreads(threads, [...python('tensorflow', 'run_keras.py'), '--xla']),
  pytorch: (threads) => withThreads(threads, python('pytorch', 'run_pytorch.py')),
};

function compileOpenvinoRunner(): void {
  const source = join(RUNNERS, 'run_openvino.cpp');
  if (existsSync(OPENVINO_RUNNER) && statSync(OPENVINO_RUNNER).mtimeMs > statSync(source).mtimeMs) return;
  const [include, libraries] = ['include', 'libs'].map((name) => join(PEERS, 'openvino', 'openvino', name));
  const library = readdirSync(libraries).filter((name) => name.startsWith('libopenvino.so'));
  const linking = [...library.map((name) => join(libraries, name)), `-Wl,-rpath,${libraries}`];
  run(['c++', '-O1', '-std=c++20', '-I', include, source, ...linking, '-o', OPENVINO_RUNNER]);
}

/** Does only what is not done yet. */
export function installPeers(): void {
  execFileSync(join(__dirname, 'install-peers.sh'), [PEERS], { stdio: 'inherit' });
  compileOpenvinoRunner();
  // As plain JavaScript beside their packages, so that no TypeScript loader counts towards a peer's start-up.
  buildSync({
    entryPoints: ['run_tfjs.ts', 'run_onnxruntime.ts'].map((name) => join(RUNNERS, name)),
    outdir: NODE_RUNNERS,
    bundle: true,
    platform: 'node',
    packages: 'external',
  });
}

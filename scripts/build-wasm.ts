// Builds the WebAssembly module, and puts it in dist/: as a file for Node, and inside two bundles for browsers.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { withRelaxedOffsets } from '../js/src/wasm/binary';
import { LEFT_OUT } from '../js/src/wasm/system';
import { dist, outputOf, root, run } from './run';

const LINKED = join(root, 'build/wasm/src/wasm/weft_wasm.wasm');
const PACKED = join(root, 'build/wasm/packed.wasm');
/** Binaryen's -O would take far longer than these, and the compiler has done most of its work. */
const PASSES = [
  '--duplicate-function-elimination',
  '--remove-unused-module-elements',
  '--reorder-functions',
  '--strip-debug',
];
const MOST_GZIPPED_BYTES = 1_000_000;
const TFJS = ['@tensorflow/tfjs', '@tensorflow/tfjs-core'];

/** Gives the folder of Emscripten's tools. */
function compile(): string {
  const tools = outputOf('scripts/install-emscripten.sh').trim();
  // Only for these commands, since that folder also has its own Node.js and clang.
  const path = `PATH=${tools}${delimiter}${process.env.PATH}`;
  run('env', path, 'emcmake', 'cmake', '--preset', 'wasm');
  run('env', path, 'cmake', '--build', 'build/wasm', '--parallel', String(availableParallelism()));
  return tools;
}

/** The linker lets any symbol be an import, so it cannot tell that code needs a source that this build leaves out. */
function checkSymbols(tools: string): void {
  const undefinedSymbols = outputOf(join(tools, 'llvm-nm'), '--undefined-only', '--format=just-symbols', LINKED);
  const missing = undefinedSymbols.split('\n').filter((name) => name.startsWith('_Z') && !LEFT_OUT.test(name));
  if (missing.length > 0) {
    throw new Error(
      `src/wasm/CMakeLists.txt leaves out the source of:\n${outputOf(join(tools, 'llvm-cxxfilt'), ...missing)}`,
    );
  }
}

/** Of `f32x4.relaxed_madd` and `relaxed_nmadd`. Only a disassembler can tell their bytes from an operand's. */
function relaxedOffsets(tools: string): number[] {
  const listing = outputOf(join(tools, 'llvm-objdump'), '--disassemble', PACKED);
  const offsets = Array.from(listing.matchAll(/^ *([0-9a-f]+): fd 8[56] 02 /gm), ([, at]) => parseInt(at, 16));
  if (offsets.length === 0) throw new Error('Cannot find the relaxed instructions.');
  return offsets;
}

/** A script tag finds TF.js in the global `tf`. */
const globalTfjs: Plugin = {
  name: 'global-tfjs',
  setup(bundler) {
    bundler.onResolve({ filter: /^@tensorflow\// }, () => ({ path: 'tf', namespace: 'global' }));
    bundler.onLoad({ filter: /./, namespace: 'global' }, () => ({
      contents: `if (!globalThis.tf) throw new Error('Load TensorFlow.js before weft.'); module.exports = globalThis.tf;`,
    }));
  },
};

async function bundle(entry: string, options: BuildOptions): Promise<string> {
  const entryPoints = [join(root, 'js/src', entry)];
  const { outputFiles } = await build({
    entryPoints,
    bundle: true,
    minify: true,
    target: 'es2022',
    ...options,
    write: false,
  });
  return outputFiles[0].text;
}

export async function buildWasm(): Promise<void> {
  const tools = compile();
  checkSymbols(tools);
  run(join(tools, 'wasm-opt'), LINKED, ...PASSES, '-o', PACKED);
  const binary = withRelaxedOffsets(readFileSync(PACKED), relaxedOffsets(tools));
  mkdirSync(dist, { recursive: true });
  writeFileSync(join(dist, 'weft.wasm'), binary);

  const define = {
    WEFT_MODULE: JSON.stringify(gzipSync(binary, { level: 9 }).toString('base64')),
    WEFT_THREAD_WORKER: JSON.stringify(await bundle('browser/thread_worker.ts', { format: 'iife' })),
  };
  const script = await bundle('browser_entry.ts', {
    define,
    format: 'iife',
    globalName: 'weft',
    plugins: [globalTfjs],
  });
  writeFileSync(join(dist, 'weft.min.js'), script);
  writeFileSync(join(dist, 'browser.mjs'), await bundle('browser_entry.ts', { define, format: 'esm', external: TFJS }));

  const bytes = gzipSync(script).length;
  console.error(`dist/weft.min.js: ${bytes} bytes gzipped`);
  if (bytes > MOST_GZIPPED_BYTES) throw new Error(`The browser build is larger than ${MOST_GZIPPED_BYTES} bytes.`);
}

if (require.main === module) void buildWasm();

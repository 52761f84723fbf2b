// Builds the WebAssembly modules, and puts each in dist/: as a file for Node, and inside two bundles for browsers.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { withRelaxedOffsets } from '../js/src/wasm/binary';
import { LEFT_OUT } from '../js/src/wasm/system';
import { dist, outputOf, root, run } from './run';

const PACKED = join(root, 'build/wasm/packed.wasm');
/** Binaryen's -O would take far longer than these, and the compiler has done most of its work. */
const PASSES = [
  '--duplicate-function-elimination',
  '--remove-unused-module-elements',
  '--reorder-functions',
  '--strip-debug',
];
/** A quarter smaller than gzip, which is all that browsers unpack by themselves. Code has no alignment to model. */
const XZ = ['--stdout', '--check=crc32', '--lzma2=preset=9e,dict=4MiB,lc=4,pb=0'];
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
function checkSymbols(tools: string, linked: string): void {
  const undefinedSymbols = outputOf(join(tools, 'llvm-nm'), '--undefined-only', '--format=just-symbols', linked);
  const missing = undefinedSymbols.split('\n').filter((name) => name.startsWith('_Z') && !LEFT_OUT.test(name));
  if (missing.length > 0) {
    throw new Error(
      `src/wasm/CMakeLists.txt leaves out the source of:\n${outputOf(join(tools, 'llvm-cxxfilt'), ...missing)}`,
    );
  }
}

/** Of `relaxed_madd`, `relaxed_nmadd` and the byte dot product. Only a disassembler can tell them from operands. */
function relaxedOffsets(tools: string): number[] {
  const listing = outputOf(join(tools, 'llvm-objdump'), '--disassemble', PACKED);
  const offsets = Array.from(listing.matchAll(/^ *([0-9a-f]+): fd (?:85|86|93) 02 /gm), ([, at]) => parseInt(at, 16));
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

/** The xz decoder asks Node for streams only where there are none. */
const withoutNodeStreams: Plugin = {
  name: 'without-node-streams',
  setup(bundler) {
    bundler.onResolve({ filter: /^stream\/web$/ }, () => ({ path: 'streams', namespace: 'empty' }));
    bundler.onLoad({ filter: /./, namespace: 'empty' }, () => ({ contents: '' }));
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
    plugins: [withoutNodeStreams, ...(options.plugins ?? [])],
    write: false,
  });
  return outputFiles[0].text;
}

/** A target of src/wasm/CMakeLists.txt, and what dist/ gets of it. */
interface Module {
  target: string;
  entry: string;
  /** Of the binary, and of the bundle for a script tag. */
  name: string;
  esModule: string;
  /** What the ES module leaves to the page's bundler. */
  external: string[];
  script: BuildOptions;
  mostGzippedBytes: number;
}

const MODULES: Module[] = [
  {
    target: 'tfjs_module',
    entry: 'browser_entry.ts',
    name: 'weft',
    esModule: 'browser.mjs',
    external: TFJS,
    script: { globalName: 'weft', plugins: [globalTfjs] },
    mostGzippedBytes: 1_000_000,
  },
  {
    target: 'onnx_module',
    entry: 'onnx_browser_entry.ts',
    name: 'weft-onnx',
    esModule: 'onnx_browser.mjs',
    external: ['onnxruntime-common'],
    script: {
      globalName: 'ort',
      banner: { js: '/*! Includes onnxruntime-common. Copyright (c) Microsoft Corporation. MIT License. */' },
    },
    mostGzippedBytes: 1_500_000,
  },
];

async function pack(tools: string, module: Module): Promise<void> {
  const { entry, name, external, mostGzippedBytes } = module;
  const linked = join(root, 'build/wasm/src/wasm', `${module.target}.wasm`);
  checkSymbols(tools, linked);
  run(join(tools, 'wasm-opt'), linked, ...PASSES, '-o', PACKED);
  const binary = withRelaxedOffsets(readFileSync(PACKED), relaxedOffsets(tools));
  writeFileSync(join(dist, `${name}.wasm`), binary);

  const define = {
    WEFT_MODULE: JSON.stringify(execFileSync('xz', XZ, { input: binary, maxBuffer: binary.length }).toString('base64')),
    WEFT_THREAD_WORKER: JSON.stringify(await bundle('browser/thread_worker.ts', { format: 'iife' })),
  };
  const script = await bundle(entry, { define, format: 'iife', ...module.script });
  writeFileSync(join(dist, `${name}.min.js`), script);
  writeFileSync(join(dist, module.esModule), await bundle(entry, { define, format: 'esm', external }));

  const bytes = gzipSync(script).length;
  console.error(`dist/${name}.min.js: ${bytes} bytes gzipped`);
  if (bytes > mostGzippedBytes) throw new Error(`dist/${name}.min.js is larger than ${mostGzippedBytes} bytes.`);
}

export async function buildWasm(): Promise<void> {
  const tools = compile();
  mkdirSync(dist, { recursive: true });
  for (const module of MODULES) await pack(tools, module);
}

if (require.main === module) void buildWasm();

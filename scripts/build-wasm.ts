// Builds the WebAssembly modules, and puts each inside the scripts of dist/ that use it.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { dist, outputOf, root, run } from './run';

const LINKED = join(root, 'build/wasm/src/wasm');
/**
 * Binaryen's -O would take far longer than these, and the compiler has done most of its work. Functions keep their
 * order, so that the two forms of a module stay alike and pack to little more than one.
 */
const PASSES = ['--duplicate-function-elimination', '--remove-unused-module-elements', '--strip-debug'];
/** A quarter smaller than gzip, which is all that browsers unpack by themselves. Code has no alignment to model. */
const XZ = ['--stdout', '--check=crc32', '--lzma2=preset=9e,dict=8MiB,lc=4,pb=0'];
const BROTLI = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
const TFJS = ['@tensorflow/tfjs', '@tensorflow/tfjs-core'];
const KERAS_BUNDLE = 'weft-keras.mjs';

const withXz = (input: Buffer) => execFileSync('xz', XZ, { input, maxBuffer: input.length }).toString('base64');
const withBrotli = (input: Buffer) => brotliCompressSync(input, { params: BROTLI }).toString('base64');

/** Gives the folder of Emscripten's tools. */
function compile(): string {
  const tools = outputOf('scripts/install-emscripten.sh').trim();
  const libraries = outputOf('scripts/build-libraries.sh', 'wasm').trim();
  // Only for these commands, since that folder also has its own Node.js and clang.
  const path = `PATH=${tools}${delimiter}${process.env.PATH}`;
  run('env', path, 'emcmake', 'cmake', '--preset', 'wasm', `-DWEFT_LIBRARIES=${libraries}`);
  run('env', path, 'cmake', '--build', 'build/wasm', '--parallel', String(availableParallelism()));
  return tools;
}

function binaryOf(tools: string, target: string): Buffer {
  const smaller = join(LINKED, `${target}.small.wasm`);
  run(join(tools, 'wasm-opt'), join(LINKED, `${target}.wasm`), ...PASSES, '-o', smaller);
  return readFileSync(smaller);
}

/** Both forms of a module, as `binaryForThisEngine` takes them. One runtime serves both. */
function bothForms(tools: string, module: string, pack: (input: Buffer) => string): Constants {
  const [baseline, relaxed] = ['baseline', 'relaxed'].map((simd) => binaryOf(tools, `${module}_${simd}`));
  return { WEFT_MODULES: pack(Buffer.concat([baseline, relaxed])), WEFT_BASELINE_BYTES: baseline.length };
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

const kerasBundleApart: Plugin = {
  name: 'keras-bundle-apart',
  setup(bundler) {
    bundler.onResolve({ filter: /keras_bundle\.js$/ }, () => ({ path: `./${KERAS_BUNDLE}`, external: true }));
  },
};

type Constants = Record<string, string | number | boolean>;

/** `target` is the one of src/wasm/CMakeLists.txt whose runtime the bundle gets. With no entry, that is all it has. */
async function bundle(
  entry: string | undefined,
  target: string,
  values: Constants,
  options: BuildOptions,
): Promise<string> {
  const runtime = join(LINKED, `${target}.js`);
  // The runtime looks for no file, and a server that is bundled as an ES module has none of these.
  const all = { ...values, __dirname: '', __filename: '' };
  const { outputFiles } = await build({
    entryPoints: [entry === undefined ? runtime : join(root, 'js/src', entry)],
    bundle: true,
    minify: true,
    target: 'es2022',
    format: 'iife',
    ...options,
    alias: { 'emscripten-runtime': runtime },
    define: Object.fromEntries(Object.entries(all).map(([name, value]) => [name, JSON.stringify(value)])),
    plugins: [withoutNodeStreams, kerasBundleApart, ...(options.plugins ?? [])],
    logOverride: { 'commonjs-variable-in-esm': 'silent' },
    write: false,
  });
  return outputFiles[0].text;
}

function emit(file: string, text: string): void {
  mkdirSync(dirname(join(dist, file)), { recursive: true });
  writeFileSync(join(dist, file), text);
}

/** A module for pages, and what dist/ gets of it. */
interface PageModule {
  module: string;
  entry: string;
  script: string;
  scriptOptions: BuildOptions;
  esModule: string;
  /** What the ES module leaves to the page's bundler. */
  external: string[];
  mostGzippedBytes: number;
}

const PAGE_MODULES: PageModule[] = [
  {
    module: 'tfjs',
    entry: 'browser_entry.ts',
    script: 'weft.min.js',
    scriptOptions: { globalName: 'weft', plugins: [globalTfjs] },
    esModule: 'browser.mjs',
    external: TFJS,
    mostGzippedBytes: 1_000_000,
  },
  {
    module: 'onnx',
    entry: 'onnx_browser_entry.ts',
    script: 'weft-onnx.min.js',
    scriptOptions: {
      globalName: 'ort',
      banner: { js: '/*! Includes onnxruntime-common. Copyright (c) Microsoft Corporation. MIT License. */' },
    },
    esModule: 'onnx_browser.mjs',
    external: ['onnxruntime-common'],
    mostGzippedBytes: 1_500_000,
  },
];

async function packForPages(tools: string, page: PageModule): Promise<void> {
  const { module, entry, external, mostGzippedBytes } = page;
  const target = `${module}_baseline`;
  const values = { ...bothForms(tools, module, withXz), WEFT_THREAD_SCRIPT: await bundle(undefined, target, {}, {}) };
  const script = await bundle(entry, target, { ...values, WEFT_IS_SCRIPT: true }, page.scriptOptions);
  emit(page.script, script);
  emit(page.esModule, await bundle(entry, target, { ...values, WEFT_IS_SCRIPT: false }, { format: 'esm', external }));

  const bytes = gzipSync(script).length;
  console.error(`dist/${page.script}: ${bytes} bytes gzipped`);
  if (bytes > mostGzippedBytes) throw new Error(`dist/${page.script} is larger than ${mostGzippedBytes} bytes.`);
}

async function packKerasReader(reader: Buffer): Promise<void> {
  const WEFT_KERAS_WORKER = await bundle('browser/keras_worker.ts', 'keras_reader', {}, { platform: 'node' });
  const values = { WEFT_KERAS_READER: withXz(reader), WEFT_KERAS_WORKER };
  emit(KERAS_BUNDLE, await bundle('browser/keras_bundle.ts', 'keras_reader', values, { format: 'esm' }));
}

async function packForNode(tools: string, reader: Buffer): Promise<void> {
  const options: BuildOptions = { platform: 'node', format: 'cjs' };
  const values = {
    ...bothForms(tools, 'node', withBrotli),
    WEFT_THREAD_SCRIPT: await bundle('node/wasm/thread_worker.ts', 'node_baseline', {}, options),
    WEFT_TASK_SCRIPT: await bundle(
      'node/wasm/task_worker.ts',
      'keras_reader',
      { WEFT_KERAS_READER: withBrotli(reader) },
      options,
    ),
  };
  emit('node/wasm/embedded.js', await bundle('node/wasm/embedded.ts', 'node_baseline', values, options));
}

export async function buildWasm(): Promise<void> {
  const tools = compile();
  const reader = binaryOf(tools, 'keras_reader');
  await packForNode(tools, reader);
  await packKerasReader(reader);
  for (const page of PAGE_MODULES) await packForPages(tools, page);
}

if (require.main === module) void buildWasm();

// Builds the WebAssembly modules, and puts each inside the scripts of dist/ that use it.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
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
const FORMS = ['baseline', 'relaxed'];
/** What pages load on demand, by the name of its source in js/src/browser. */
const ON_DEMAND: Record<string, string> = { keras_bundle: 'weft-keras.mjs', layers_bundle: 'weft-layers.mjs' };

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
function bothForms(binaryFor: (simd: string) => Buffer, pack: (input: Buffer) => string): Constants {
  const [baseline, relaxed] = FORMS.map(binaryFor);
  return { WEFT_MODULES: pack(Buffer.concat([baseline, relaxed])), WEFT_BASELINE_BYTES: baseline.length };
}

/** Each function of a module, with those that it calls by name. */
function callGraphOf(tools: string, target: string): Map<string, string[]> {
  const args = [join(LINKED, `${target}.wasm`), '--print-call-graph', '--quiet'];
  const dot = execFileSync(join(tools, 'wasm-opt'), args, { encoding: 'utf8', maxBuffer: Infinity });
  const graph = new Map(Array.from(dot.matchAll(/^ {2}"([^"]*)" \[/gm), ([, name]) => [name, [] as string[]]));
  for (const [, caller, callee] of dot.matchAll(/^ {2}"(.*)" -> "(.*)";/gm)) graph.get(caller)?.push(callee);
  return graph;
}

/** Makes `tfjs_first_FORM` and `tfjs_layers_FORM`. The second has the functions that only Keras's layers reach. */
function splitOffKerasLayers(tools: string): void {
  // Binaryen numbers functions that have the same name.
  const plain = (name: string) => name.replace(/\.\d+$/, '');
  const core = new Set(Array.from(callGraphOf(tools, 'tfjs_core').keys(), plain));
  const whole = callGraphOf(tools, 'tfjs_baseline');
  const kept = new Set([...whole.keys()].filter((name) => core.has(plain(name))));
  // The linker may take a template from the layers' object files, where it has inlined less. Constructors run at once.
  for (const name of kept) for (const callee of whole.get(name) ?? []) kept.add(callee);
  const list = join(LINKED, 'keras_functions.txt');
  writeFileSync(list, [...whole.keys()].filter((name) => !kept.has(name)).join('\n'));
  for (const simd of FORMS) {
    const [linked, first, layers] = ['tfjs', 'tfjs_first', 'tfjs_layers'].map((name) =>
      join(LINKED, `${name}_${simd}.wasm`),
    );
    run(join(tools, 'wasm-split'), linked, `--split-funcs=@${list}`, '-o1', first, '-o2', layers);
  }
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

const bundlesApart: Plugin = {
  name: 'bundles-apart',
  setup(bundler) {
    bundler.onResolve({ filter: /_bundle\.js$/ }, ({ path }) => ({
      path: `./${ON_DEMAND[basename(path, '.js')]}`,
      external: true,
    }));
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
    plugins: [withoutNodeStreams, bundlesApart, ...(options.plugins ?? [])],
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
  /** The module's binaries, or the part of them that loads at once. */
  binary: string;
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
    binary: 'tfjs_first',
    entry: 'browser_entry.ts',
    script: 'weft.min.js',
    scriptOptions: { globalName: 'weft', plugins: [globalTfjs] },
    esModule: 'browser.mjs',
    external: TFJS,
    mostGzippedBytes: 1_000_000,
  },
  {
    module: 'onnx',
    binary: 'onnx',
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
  const { module, binary, entry, external, mostGzippedBytes } = page;
  const target = `${module}_baseline`;
  const binaries = bothForms((simd) => binaryOf(tools, `${binary}_${simd}`), withXz);
  const values = { ...binaries, WEFT_THREAD_SCRIPT: await bundle(undefined, target, {}, {}) };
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
  emit(ON_DEMAND.keras_bundle, await bundle('browser/keras_bundle.ts', 'keras_reader', values, { format: 'esm' }));
}

async function packKerasLayers(): Promise<void> {
  const values = bothForms((simd) => readFileSync(join(LINKED, `tfjs_layers_${simd}.wasm`)), withXz);
  emit(ON_DEMAND.layers_bundle, await bundle('browser/layers_bundle.ts', 'tfjs_baseline', values, { format: 'esm' }));
}

async function packForNode(tools: string, reader: Buffer): Promise<void> {
  const options: BuildOptions = { platform: 'node', format: 'cjs' };
  const values = {
    ...bothForms((simd) => binaryOf(tools, `node_${simd}`), withBrotli),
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
  splitOffKerasLayers(tools);
  await packKerasLayers();
  for (const page of PAGE_MODULES) await packForPages(tools, page);
}

if (require.main === module) void buildWasm();

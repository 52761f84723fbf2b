// Builds the npm package into dist/. npm runs this before `npm pack`, and when it installs from a git URL.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { PLATFORM } from '../js/src/node/native_files';
import { buildWasm } from './build-wasm';
import { thirdPartyNotices } from './notices';
import { commandOf, PLATFORMS } from './release/platforms';
import { dist, root, run } from './run';

const binaries = join(dist, PLATFORM);

/** Uses `WEFT_BUILD_DIR` or the build of `make`, and else one without tests and examples, which need more packages. */
function configure(): string {
  const folder = process.env.WEFT_BUILD_DIR ?? 'build';
  if (existsSync(join(root, folder, 'CMakeCache.txt'))) {
    run('cmake', '-B', folder);
    return folder;
  }
  const own = join(folder, 'npm');
  run('cmake', '-B', own, '-DCMAKE_BUILD_TYPE=Release', '-DWEFT_BUILD_TESTS=OFF', '-DWEFT_BUILD_EXAMPLES=OFF');
  return own;
}

/** See `tracedFiles`. */
function writeTracedFiles(): void {
  const inPackages = Object.keys(PLATFORMS).flatMap((name) =>
    ['package.json', 'weft.node', commandOf(name)].map((file) => `weft-${name}/${file}`),
  );
  const files = [`../${PLATFORM}/weft.node`, `../${PLATFORM}/weft`, ...inPackages];
  writeFileSync(join(dist, 'node/traced_files.js'), files.map((file) => `require.resolve('${file}');\n`).join(''));
}

const build = configure();
run('cmake', '--build', build, '--parallel', String(availableParallelism()), '--target', 'weft_node', 'weft_cli');

rmSync(dist, { recursive: true, force: true });
run(process.execPath, require.resolve('typescript/bin/tsc'), '--project', 'js');
chmodSync(join(dist, 'command.js'), 0o755);
mkdirSync(binaries);
for (const file of ['weft.node', 'weft'])
  run('strip', '--strip-unneeded', '-o', join(binaries, file), join(build, file));
writeTracedFiles();

// An install from a git URL has its native binary, and should not fail for want of a toolchain that it does not need.
if (spawnSync('scripts/install-emscripten.sh', { cwd: root, stdio: ['ignore', 'ignore', 'inherit'] }).status === 0) {
  writeFileSync(join(dist, 'NOTICES'), thirdPartyNotices());
  void buildWasm();
} else {
  writeFileSync(
    join(dist, 'node/wasm/embedded.js'),
    "throw new Error('This package of weft has no WebAssembly engine.');\n",
  );
  console.error('This package has no WebAssembly engine, and so no `weft/browser` and no `weft/webgpu`.');
}

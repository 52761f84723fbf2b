// Builds the npm package into dist/. npm runs this before `npm pack`, and when it installs from a git URL.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { buildWasm } from './build-wasm';
import { dist, root, run } from './run';

const binaries = join(dist, `${process.platform}-${process.arch}`);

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

const build = configure();
run('cmake', '--build', build, '--parallel', String(availableParallelism()), '--target', 'weft_node', 'weft_cli');

rmSync(dist, { recursive: true, force: true });
run(process.execPath, require.resolve('typescript/bin/tsc'), '--project', 'js');
chmodSync(join(dist, 'command.js'), 0o755);
mkdirSync(binaries);
for (const file of ['weft.node', 'weft'])
  run('strip', '--strip-unneeded', '-o', join(binaries, file), join(build, file));

// An install from a git URL has its native binary, and should not fail for want of a toolchain that it does not need.
if (spawnSync('scripts/install-emscripten.sh', { cwd: root, stdio: ['ignore', 'ignore', 'inherit'] }).status === 0) {
  void buildWasm();
} else {
  console.error('This package has no WebAssembly engine, and so no `weft/browser` and no `weft/webgpu`.');
}

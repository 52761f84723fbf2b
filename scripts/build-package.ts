// Builds the npm package into dist/. npm runs this before `npm pack`, and when it installs from a git URL.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

const root = join(__dirname, '..');
const dist = join(root, 'dist');
const binaries = join(dist, `${process.platform}-${process.arch}`);

/** Everything goes to stderr, since `npm pack` prints its result to stdout. */
function run(command: string, ...args: string[]): void {
  execFileSync(command, args, { cwd: root, stdio: ['ignore', process.stderr, process.stderr] });
}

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

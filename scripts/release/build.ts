// build.ts [PLATFORM...]
// Cross-builds the addon and the command, and packs each platform's package and the main one into build/release/packages.
// It needs `make npm` to have run.
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import manifest from '../../package.json';
import { thirdPartyNotices } from '../notices';
import { dist, outputOf, root, run } from '../run';
import { chosenPlatforms, commandOf, PLATFORMS } from './platforms';

const RELEASE = join(root, 'build/release');
const PACKAGES = join(RELEASE, 'packages');
const MPI_HEADERS = '/usr/lib/x86_64-linux-gnu/openmpi/include';

/** Their libraries are loaded when they are needed, so only headers are used. */
function gpuAndMpiOptions(): string[] {
  const cuda = join(outputOf('scripts/install-cuda.sh').trim(), 'include');
  const folders = { CUDA: cuda, NCCL: cuda, NCCL_CUDA: cuda, MPI: MPI_HEADERS };
  return [
    '-DWEFT_REQUIRE_CUDA=ON',
    ...Object.entries(folders).map(([name, path]) => `-DWEFT_${name}_INCLUDE_DIR=${path}`),
  ];
}

function compile(platform: string): string {
  const build = join(RELEASE, platform);
  const libraries = outputOf('scripts/build-libraries.sh', platform).trim();
  const zig = outputOf('scripts/install-zig.sh').trim();
  const options = [
    ...[`-DWEFT_PLATFORM=${platform}`, `-DWEFT_ZIG=${zig}`, `-DCMAKE_FIND_ROOT_PATH=${libraries}`],
    ...(platform === 'linux-x64' ? gpuAndMpiOptions() : []),
  ];
  // What was found among other libraries is forgotten.
  run(
    'cmake',
    '--preset',
    'cross',
    '-B',
    build,
    '-UWEFT_*',
    '-DWEFT_BUILD_TESTS=OFF',
    '-DWEFT_BUILD_EXAMPLES=OFF',
    ...options,
  );
  run('cmake', '--build', build, '--parallel', String(availableParallelism()), '--target', 'weft_node', 'weft_cli');
  return build;
}

function pack(description: object, fill: (folder: string) => void): void {
  const folder = join(RELEASE, 'staged');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  fill(folder);
  cpSync(join(root, 'LICENSE'), join(folder, 'LICENSE'));
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify(description, null, 2)}\n`);
  run('npm', 'pack', '--loglevel', 'error', '--pack-destination', PACKAGES, folder);
}

function packPlatform(platform: string, build: string): void {
  const { version, license } = manifest;
  const description = `The addon and the command of weft, for ${platform}`;
  // Yarn would otherwise keep the binaries inside a zip archive.
  pack(
    { name: `weft-${platform}`, version, description, license, ...PLATFORMS[platform], preferUnplugged: true },
    (folder) => {
      for (const file of ['weft.node', commandOf(platform)]) cpSync(join(build, file), join(folder, file));
      writeFileSync(join(folder, 'NOTICES'), thirdPartyNotices());
    },
  );
}

function packMain(): void {
  const optionalDependencies = Object.fromEntries(
    Object.keys(PLATFORMS).map((name) => [`weft-${name}`, manifest.version]),
  );
  pack({ ...manifest, scripts: undefined, devDependencies: undefined, optionalDependencies }, (folder) => {
    const filter = (path: string) => !existsSync(join(path, 'weft.node'));
    for (const file of [...manifest.files, 'README.md'])
      cpSync(join(root, file), join(folder, file), { recursive: true, filter });
  });
}

if (!existsSync(join(dist, 'browser.mjs')))
  throw new Error('A release needs the WebAssembly engine, which `make npm` builds.');
mkdirSync(PACKAGES, { recursive: true });
for (const platform of chosenPlatforms(process.argv.slice(2))) packPlatform(platform, compile(platform));
packMain();

/** What npm needs to pick a platform's package. cmake/zig.cmake has the same names. */
export const PLATFORMS: Record<string, { os: string[]; cpu: string[]; libc?: string[] }> = {
  'linux-x64': { os: ['linux'], cpu: ['x64'], libc: ['glibc'] },
  'linux-arm64': { os: ['linux'], cpu: ['arm64'], libc: ['glibc'] },
  'linux-x64-musl': { os: ['linux'], cpu: ['x64'], libc: ['musl'] },
  'win32-x64': { os: ['win32'], cpu: ['x64'] },
  'darwin-arm64': { os: ['darwin'], cpu: ['arm64'] },
  'darwin-x64': { os: ['darwin'], cpu: ['x64'] },
};

export const commandOf = (platform: string) => (platform.startsWith('win32') ? 'weft.exe' : 'weft');

/** Those that are named, or else all. */
export function chosenPlatforms(names: string[]): string[] {
  const unknown = names.find((name) => !Object.hasOwn(PLATFORMS, name));
  if (unknown !== undefined)
    throw new Error(`Unknown platform ${unknown}. There are ${Object.keys(PLATFORMS).join(', ')}.`);
  return names.length > 0 ? names : Object.keys(PLATFORMS);
}

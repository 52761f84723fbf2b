import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { chromium, type Browser } from 'playwright-core';

/** `CHROMIUM` names the program, if it is not on the PATH. */
function findChromium(): string {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (found === undefined) throw new Error('There is no chromium on the PATH. Install it, or set CHROMIUM.');
  return found;
}

const WEBGPU_FLAGS = ['--enable-unsafe-webgpu', '--enable-unsafe-swiftshader'];
/** Without these, a Chromium that has no GPU loses its device when WebGPU touches a canvas, as `dataSync` does. */
export const SOFTWARE_CANVAS_FLAGS = [
  '--use-angle=swiftshader',
  '--enable-features=Vulkan',
  '--use-vulkan=swiftshader',
];

/** Headless, with WebGPU in software where there is no GPU. */
export function launchChromium(...flags: string[]): Promise<Browser> {
  return chromium.launch({ executablePath: findChromium(), args: [...WEBGPU_FLAGS, '--disable-quic', ...flags] });
}

/** Chromium's software Vulkan driver, for `VK_ICD_FILENAMES`. Debian keeps it apart from the program. */
export function softwareVulkan(): string | undefined {
  const folders = [dirname(realpathSync(findChromium())), '/usr/lib/chromium'];
  return folders.map((folder) => join(folder, 'vk_swiftshader_icd.json')).find(existsSync);
}

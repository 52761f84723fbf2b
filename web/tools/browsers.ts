import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { chromium, type Browser } from 'playwright-core';

/** `variable` names the program, if it is not on the PATH. */
function findProgram(variable: string, ...names: string[]): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const found =
    process.env[variable] ?? names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (found === undefined) throw new Error(`There is no ${names[0]} on the PATH. Install it, or set ${variable}.`);
  return found;
}

const findChromium = () => findProgram('CHROMIUM', 'chromium');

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

/** The part of a page that both drivers have. */
export interface Tab {
  goto(url: string): Promise<unknown>;
  evaluate<Result, Argument>(work: (argument: Argument) => Result, argument?: Argument): Promise<Awaited<Result>>;
  close(): Promise<void>;
}

export interface Tabs {
  newPage(): Promise<Tab>;
  close(): Promise<void>;
}

/** Playwright drives only its own builds of Firefox. On Linux, WebGL needs a display, such as that of `xvfb-run`. */
export async function launchFirefox(): Promise<Tabs> {
  const { launch } = await import('puppeteer-core');
  const executablePath = findProgram('FIREFOX', 'firefox', 'firefox-esr');
  return launch({
    browser: 'firefox',
    executablePath,
    extraPrefsFirefox: { 'webgl.force-enabled': true },
  }) as Promise<Tabs>;
}

/** Chromium's software Vulkan driver, for `VK_ICD_FILENAMES`. Debian keeps it apart from the program. */
export function softwareVulkan(): string | undefined {
  const folders = [dirname(realpathSync(findChromium())), '/usr/lib/chromium'];
  return folders.map((folder) => join(folder, 'vk_swiftshader_icd.json')).find(existsSync);
}

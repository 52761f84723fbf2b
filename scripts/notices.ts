import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from './run';

/** The terms of the libraries that release and WebAssembly builds hold. */
export function thirdPartyNotices(): string {
  const sources = outputOf('scripts/fetch-sources.sh').trim();
  return readdirSync(sources)
    .filter((name) => !name.startsWith('built-'))
    .map((name) => `==== ${name} ====\n\n${readFileSync(join(sources, name, 'debian/copyright'), 'utf8')}`)
    .join('\n');
}

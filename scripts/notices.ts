import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from './run';

/** The terms of the libraries that release and WebAssembly builds hold. */
export function thirdPartyNotices(): string {
  const sources = outputOf('scripts/fetch-sources.sh').trim();
  const read = (...path: string[]) => readFileSync(join(sources, ...path), 'utf8');
  const notices = readdirSync(sources)
    .filter((name) => !name.startsWith('built-'))
    .map((name) => `==== ${name} ====\n\n${read(name, 'debian/copyright')}`);
  // Debian's notice only points to this text, which must go with each copy of libcsv.
  return [...notices, `==== The licence of libcsv ====\n\n${read('libcsv', 'COPYING.LESSER')}`].join('\n');
}

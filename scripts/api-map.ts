// Writes docs/api-map.md, which gives the C++ name of each TF.js name. With --check it only compares.
// It fails if a name has no equivalent, or if the headers do not declare one that it would list.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { declarations } from './api-map/declarations';
import { BROWSER_ONLY, EQUIVALENTS, INTERNAL, PARENTS, SCOPES } from './api-map/equivalents';
import { tfjsNames } from './api-map/tfjs-names';

const ROOT = join(__dirname, '..');
const PAGE = join(ROOT, 'docs/api-map.md');
const declared = declarations(join(ROOT, 'include/weft'));

function snakeCase(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/([A-Z])([A-Z][a-z])/g, '$1_$2')
    .toLowerCase();
}

/** C++ has no separate forms for each rank, nor for waiting, and does not repeat a namespace in its members. */
function sameWords(scope: string, member: string): string | undefined {
  const plain = snakeCase(member.replace(/(Async|Sync)$/, ''));
  const spellings = [member, plain, plain.replace(/\dd$/, ''), plain.replace(/^(sparse|string)_/, '')];
  const prefixes = SCOPES[scope] ?? [`${scope.replace('tf.', '')}::`];
  const found = prefixes.flatMap((prefix) => spellings.map((name) => prefix + name)).find((name) => declared.has(name));
  return found && `\`${found}\``;
}

function listed(scope: string, member: string): string | undefined {
  return EQUIVALENTS.find(([where, members]) => where === scope && members.split(' ').includes(member))?.[2];
}

function equivalent(scope: string, member: string): string | undefined {
  const own = listed(scope, member) ?? sameWords(scope, member) ?? listed(scope, '*');
  return own ?? (scope in PARENTS ? equivalent(PARENTS[scope], member) : undefined);
}

function membersByScope(): Map<string, string[]> {
  const scopes = new Map<string, string[]>([['tf', []]]);
  const names = tfjsNames();
  for (const name of [...names.filter((n) => !n.includes('#')), ...names.filter((n) => n.includes('#'))]) {
    const [, scope, member] = /^(tf\.\w+(?=\.)|\w+)[.#](.*)$/.exec(name) ?? [];
    if (![...INTERNAL, ...BROWSER_ONLY].includes(scope)) scopes.set(scope, [...(scopes.get(scope) ?? []), member]);
  }
  return scopes;
}

const quoted = (names: string[]) => names.map((name) => `\`${name}\``).join(', ');

const MOST_NAMES_IN_A_ROW = 8;

function section(scope: string, members: string[], problems: string[]): string {
  const rows = new Map<string, string[]>();
  for (const member of members) {
    const cpp = equivalent(scope, member);
    if (cpp) rows.set(cpp, [...(rows.get(cpp) ?? []), member]);
    else problems.push(`${scope}.${member} has no C++ equivalent`);
  }
  const lines = [];
  for (const [cpp, names] of rows) {
    while (names.length > 0) lines.push(`| ${quoted(names.splice(0, MOST_NAMES_IN_A_ROW))} | ${cpp} |\n`);
  }
  return `\n## ${scope}\n\n| TF.js | C++ |\n|---|---|\n${lines.join('')}`;
}

function undeclared(): string[] {
  const named = EQUIVALENTS.flatMap(([, , cpp]) => [...cpp.matchAll(/`(.*?)`/g)].map((match) => match[1]));
  const missing = named.filter((name) => !declared.has(name) && !name.startsWith('std::') && name !== 'for');
  return missing.map((name) => `the headers do not declare ${name}`);
}

const problems = undeclared();
const page = `# TF.js names in C++

\`npx tsx scripts/api-map.ts\` writes this page from the installed TF.js and checks it against \`include/weft\`.
C++ names are in the namespace \`weft\`. Methods that chain ops, such as \`x.relu()\`, are free functions.

These need a browser: ${quoted(BROWSER_ONLY)}.

These serve only TF.js's own kernels and back ends: ${quoted(INTERNAL)}. weft's counterpart is internal too; see
[Architecture](architecture.md).
${[...membersByScope()].map(([scope, members]) => section(scope, members, problems)).join('')}`;

if (problems.length === 0 && !process.argv.includes('--check')) writeFileSync(PAGE, page);
if (problems.length === 0 && readFileSync(PAGE, 'utf8') !== page) {
  problems.push('docs/api-map.md is out of date: run npx tsx scripts/api-map.ts');
}
for (const problem of problems) console.error(problem);
process.exitCode = problems.length === 0 ? 0 : 1;

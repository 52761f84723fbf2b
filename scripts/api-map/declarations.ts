// The names that the public headers declare.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const SCOPE = /^(?:namespace|class|struct) ([\w:]+)[^;]*\{$/;
const DECLARED = [/(?:class|struct|using|concept) (\w+)/, /(?:^|[ &*])(operator\S+?|\w+)\(/, / (\w+)(?: = .*)?;/];

function declaredIn(header: string): string[] {
  const names: string[] = [];
  // Formatted code closes a scope at the indent of the line that opened it.
  const scopes: { name: string; indent: number; inner: number }[] = [];
  for (const line of header.split('\n')) {
    const text = line.replace(/\/\/.*/, '').trim();
    const indent = line.search(/\S/);
    const open = scopes.at(-1);
    if (text.startsWith('}') && indent === open?.indent) scopes.pop();
    if (indent !== (open?.inner ?? 0)) continue;
    const name = DECLARED.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
    if (name) names.push([...scopes.map((scope) => scope.name), name].join('::'));
    const opened = SCOPE.exec(text)?.[1];
    if (opened) scopes.push({ name: opened, indent, inner: text.startsWith('namespace') ? indent : indent + 2 });
  }
  return names;
}

/** Such as `image::resize_bilinear` and `Tensor::rank`, without the leading `weft::`. */
export function declarations(folder: string): Set<string> {
  const headers = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.h'));
  const names = headers.flatMap((file) => declaredIn(readFileSync(join(folder, file), 'utf8')));
  return new Set(names.map((name) => name.replace(/^weft::/, '')));
}

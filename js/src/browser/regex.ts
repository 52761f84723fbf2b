// Regular expressions for src/wasm/page/regex_replacer.cpp.
import type { Heap } from '../wasm/heap';
import type { HostFunctions, Reply } from '../wasm/host';

/** With RE2's syntax, flags may start the pattern. */
function compile(pattern: string, global: boolean, isRe2: boolean): RegExp {
  const start = isRe2 ? /^\(\?([ims]+)\)/.exec(pattern) : null;
  // Only the Unicode flag gives \p its meaning, but it also refuses escapes that other dialects allow.
  const unicode = isRe2 || /\\p\{/i.test(pattern);
  return new RegExp(pattern.slice(start?.[0].length), (global ? 'g' : '') + (unicode ? 'u' : '') + (start?.[1] ?? ''));
}

/** In `rewrite`, a backslash and a digit stand for that group, as they do in TensorFlow. */
function replace(text: string, pattern: string, rewrite: string, global: boolean, isRe2: boolean): string {
  if (!/^(?:[^\\]|\\[\d\\])*$/.test(rewrite)) {
    throw new Error(`in the rewrite '${rewrite}', a backslash must come before a digit or a backslash`);
  }
  let lastEnd = -1;
  return text.replace(compile(pattern, global, isRe2), (match: string, ...rest: unknown[]) => {
    const count = rest.findIndex((item) => typeof item === 'number');
    const groups = [match, ...(rest.slice(0, count) as (string | undefined)[])];
    const end = (rest[count] as number) + match.length;
    // RE2 passes over an empty match where the last match ended.
    if (isRe2 && end === lastEnd) return '';
    lastEnd = end;
    return rewrite.replace(/\\(.)/g, (_, mark: string) => (mark === '\\' ? mark : (groups[Number(mark)] ?? '')));
  });
}

export const regexFunctions = (heap: Heap, reply: Reply): HostFunctions => ({
  replace: (text, textSize, pattern, patternSize, rewrite, rewriteSize, global, isRe2) =>
    reply.attempt(() =>
      reply.set(
        replace(
          heap.text(text, textSize),
          heap.text(pattern, patternSize),
          heap.text(rewrite, rewriteSize),
          !!global,
          !!isRe2,
        ),
      ),
    ),
});

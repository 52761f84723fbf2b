// The functions that src/wasm imports.
import type { DeviceClient, GpuCounts } from '../webgpu/device';
import type { Heap } from './heap';
import type { Platform } from './system';

/** A result or a message, which waits here until C++ has made room for it. */
export class Reply {
  private bytes = new Uint8Array(0);

  /** Gives a status, since an exception must not pass through C++. */
  attempt(work: () => string): number {
    try {
      this.bytes = new TextEncoder().encode(work());
      return 0;
    } catch (error) {
      this.bytes = new TextEncoder().encode((error as Error).message);
      return 1;
    }
  }

  imports(heap: Heap): WebAssembly.ModuleImports {
    return {
      textSize: () => this.bytes.length,
      takeText: (pointer: number) => heap.bytes(pointer, this.bytes.length).set(this.bytes),
    };
  }
}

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

export function stringImports(heap: Heap, reply: Reply, { fingerprint }: Platform): WebAssembly.ModuleImports {
  return {
    ...(fingerprint && { fingerprint: (bytes: number, size: number) => fingerprint(heap.copy(bytes, size)) }),
    replace: (...[text, textSize, pattern, patternSize, rewrite, rewriteSize, global, isRe2]: number[]) =>
      reply.attempt(() =>
        replace(
          heap.text(text, textSize),
          heap.text(pattern, patternSize),
          heap.text(rewrite, rewriteSize),
          !!global,
          !!isRe2,
        ),
      ),
  };
}

/** `fetched` has the buffers that have been read ahead. */
export function gpuImports(
  heap: Heap,
  reply: Reply,
  device: DeviceClient,
  fetched: ReadonlyMap<number, Uint8Array>,
  counts: GpuCounts,
): WebAssembly.ModuleImports {
  return {
    createBuffer: (buffer: number, size: number) => device.send({ kind: 'createBuffer', buffer, size }),
    destroyBuffer: (buffer: number) => device.send({ kind: 'destroyBuffer', buffer }),
    write: (buffer: number, data: number, size: number) =>
      device.send({ kind: 'write', buffer, data: heap.copy(data, size) }),
    read: (buffer: number, data: number, size: number) =>
      reply.attempt(() => {
        heap.bytes(data, size).set(fetched.get(buffer) ?? device.readSync(buffer, size));
        return '';
      }),
    copy: (from: number, to: number, offset: number, size: number) =>
      device.send({ kind: 'copy', from, to, offset, size }),
    addDispatch: (
      ...[program, source, sourceSize, groupsX, groupsY, slots, slotCount, uniformOffset, uniformSize]: number[]
    ) =>
      device.send({
        kind: 'addDispatch',
        program,
        source: heap.text(source, sourceSize),
        groups: [groupsX, groupsY],
        slots: heap.copyWords(slots, slotCount),
        uniforms: uniformSize === 0 ? undefined : { offset: uniformOffset, size: uniformSize },
      }),
    run: (program: number, first: number, last: number, buffers: number, count: number) => {
      counts.submissions++;
      counts.dispatches += last - first;
      device.send({ kind: 'run', program, first, last, buffers: heap.copyWords(buffers, count) });
    },
    destroyProgram: (program: number) => device.send({ kind: 'destroyProgram', program }),
  };
}

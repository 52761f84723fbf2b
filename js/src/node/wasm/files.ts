// The files of src/platform/wasm/files.cpp.
import * as fs from 'node:fs';
import { sep } from 'node:path';
import type { Heap } from '../../wasm/heap';
import type { HostFunctions, Reply } from '../../wasm/host';

/** In the order of `File::Mode` in C++. */
const OPEN_FLAGS = ['r', fs.constants.O_WRONLY, 'wx'];
const MOST_BYTES_AT_ONCE = 1 << 30;

/** Gives the value of `FileKind` in C++. */
const kindOf = (stats: fs.BigIntStats) =>
  stats.isFile() ? 1n : stats.isDirectory() ? 2n : stats.isSymbolicLink() ? 3n : 4n;

export function fileFunctions(heap: Heap, reply: Reply): HostFunctions {
  const text = (pointer: number) => heap.cString(pointer);
  function putStatus(stats: fs.BigIntStats, fields: number): void {
    const words = BigInt64Array.of(
      kindOf(stats),
      stats.dev,
      stats.ino,
      stats.size,
      stats.nlink,
      stats.mtimeNs,
      stats.mode,
    );
    heap.bytes(fields, words.byteLength).set(new Uint8Array(words.buffer));
  }
  const calls: HostFunctions = {
    pathStatus: (path, follows, fields) =>
      putStatus((follows ? fs.statSync : fs.lstatSync)(text(path), { bigint: true }), fields),
    realPath: (path) => reply.set(fs.realpathSync.native(text(path)).replaceAll(sep, '/')),
    listFolder: (folder) => reply.set(fs.readdirSync(text(folder)).map((name) => `${name}\0`)),
    makeFolders: (folder) => fs.mkdirSync(text(folder), { recursive: true }),
    removeFolder: (folder) => fs.rmSync(text(folder), { recursive: true }),
    removeFile: (path) => fs.unlinkSync(text(path)),
    renameFile: (from, to) => fs.renameSync(text(from), text(to)),
    makeHardLink: (from, to) => fs.linkSync(text(from), text(to)),
    openFile: (path, mode, permissions, file) =>
      heap.setWord(file, fs.openSync(text(path), OPEN_FLAGS[mode], permissions)),
    fileStatus: (file, fields) => putStatus(fs.fstatSync(file, { bigint: true }), fields),
    readFile(file, out, bytes, offset) {
      const wanted = Math.min(heap.word(bytes), MOST_BYTES_AT_ONCE);
      heap.setWord(bytes, fs.readSync(file, heap.bytes(out, wanted), 0, wanted, offset < 0 ? null : offset));
    },
    writeFile: (file, data, bytes) => fs.writeFileSync(file, heap.bytes(data, bytes)),
    syncFile: fs.fsyncSync,
    closeFile: fs.closeSync,
  };
  const codeOf = (error: NodeJS.ErrnoException) => error.code ?? error.message;
  return Object.fromEntries(
    Object.entries(calls).map(([name, call]) => [name, (...words) => reply.attempt(() => call(...words), codeOf)]),
  );
}

// Locks on folders that end with their process. Node has no `flock`, but a local socket has only one listener.
import { randomUUID } from 'node:crypto';
import { closeSync, constants, openSync, statSync } from 'node:fs';
import { createServer } from 'node:net';

type Release = () => void;

const BUSY = 0;
const UNAVAILABLE = -1;
/** On macOS and the BSDs, `open` can take the same lock as `flock`. */
const O_EXLOCK = 0x20;
/** Abstract sockets and named pipes are not files, so none is left behind. */
const NAME_PREFIX = ({ linux: '\0', android: '\0', win32: '\\\\.\\pipe\\' } as Record<string, string>)[
  process.platform
];

const held = new Map<number, Release>();
let locksSoFar = 0;

function listenAt(name: string): Release | undefined {
  // The error event is ignored, since it is asynchronous and `listening` gives the outcome at once.
  const server = createServer((socket) => socket.destroy()).on('error', () => undefined);
  server.listen({ path: `${NAME_PREFIX}weft-${name}`, exclusive: true });
  return server.listening ? () => server.close() : undefined;
}

function acquire(folder: string): Release | number {
  if (NAME_PREFIX === undefined) {
    const file = openSync(folder, constants.O_RDONLY | constants.O_NONBLOCK | O_EXLOCK);
    return () => closeSync(file);
  }
  const { dev, ino } = statSync(folder, { bigint: true });
  const release = listenAt(`${dev}-${ino}`);
  if (release !== undefined) return release;
  // Either another holds it, or this process may not listen at all.
  const probe = listenAt(randomUUID());
  probe?.();
  return probe ? BUSY : UNAVAILABLE;
}

/** Gives the lock's number, `BUSY` or `UNAVAILABLE`. */
export function tryLock(folder: string): number {
  try {
    const release = acquire(folder);
    if (typeof release === 'number') return release;
    held.set(++locksSoFar, release);
    return locksSoFar;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EAGAIN' ? BUSY : UNAVAILABLE;
  }
}

export function unlock(lock: number): void {
  held.get(lock)?.();
  held.delete(lock);
}

import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';

/** What makes a page cross-origin isolated, and so gives it threads. */
export const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.wasm': 'application/wasm',
};

export interface Site {
  /** By the first part of the path. */
  folders: Record<string, string>;
  /** By path. */
  files: Record<string, string | Uint8Array>;
  isolated: boolean;
}

/** A server for tests and benchmarks, on loopback. It keeps the bodies of POST requests. */
export async function serve({ folders, files, isolated }: Site) {
  const posted: Buffer[] = [];
  const server = createServer(async (request, response) => {
    const path = new URL(request.url ?? '/', 'http://localhost').pathname;
    const [, folder, ...rest] = path.split('/');
    if (request.method === 'POST') posted.push(await buffer(request));
    const body =
      files[path] ??
      (folder in folders ? await readFile(join(folders[folder], ...rest)).catch(() => undefined) : undefined);
    const type = TYPES[extname(path)] ?? 'application/octet-stream';
    response
      .writeHead(body === undefined ? 404 : 200, { 'Content-Type': type, ...(isolated && ISOLATION_HEADERS) })
      .end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, posted, close: () => server.close().closeAllConnections() };
}

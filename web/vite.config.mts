import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';
import { ISOLATION_HEADERS } from './tools/server.js';

const fromHere = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  root: fromHere('.'),
  base: './',
  // A project that installs the package needs no alias.
  resolve: { alias: { 'weft/browser': fromHere('../dist/browser.mjs') } },
  build: { outDir: fromHere('../build/web'), emptyOutDir: true, target: 'es2022', chunkSizeWarningLimit: 5000 },
  server: { host: '127.0.0.1', headers: ISOLATION_HEADERS },
});

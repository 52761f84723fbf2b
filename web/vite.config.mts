import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';
import { ISOLATION_HEADERS } from './tools/server.js';

const fromHere = (path: string) => fileURLToPath(new URL(path, import.meta.url));

execFileSync(fromHere('../scripts/fetch-demo-model.sh'), { stdio: 'inherit' });

export default defineConfig({
  root: fromHere('.'),
  base: './',
  cacheDir: fromHere('../build/vite'),
  resolve: {
    alias: {
      // A project that installs the package needs neither of these two.
      'weft/browser': fromHere('../dist/browser.mjs'),
      'weft/onnx': fromHere('../dist/onnx_browser.mjs'),
      esrgan: fromHere('../build/demo/package'),
    },
  },
  // Vite does not look inside workers, and would reload the page on meeting their imports.
  optimizeDeps: { entries: ['index.html', 'src/worker/main.ts'] },
  worker: { format: 'es' },
  build: { outDir: fromHere('../build/web'), emptyOutDir: true, target: 'es2022', chunkSizeWarningLimit: 5000 },
  server: { host: '127.0.0.1', headers: ISOLATION_HEADERS },
});

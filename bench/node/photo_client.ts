// Keeps a photo server busy with batches of 1 to 8 photos, each of a new size, and watches its memory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type * as Weft from '../../js/src';
import type { Command } from '../cpu/commands';

/** The sides are 400 to 1,600 and 300 to 1,200 pixels. As 1,201 and 901 have no common factor, no size comes twice. */
async function photo(tf: typeof Weft, index: number): Promise<string> {
  const size: [number, number] = [300 + ((index * 389) % 901), 400 + ((index * 577) % 1201)];
  const pixels = tf.tidy(() => tf.randomUniform([12, 16, 3], 0, 255, 'float32', index).resizeBilinear(size).toInt());
  const file = await tf.node.encodeJpeg(pixels as Weft.Tensor3D, 'rgb', 80);
  pixels.dispose();
  return Buffer.from(file).toString('base64');
}

export interface Served {
  photos: number;
  /** The highest in each tenth of the time. */
  resident_mb: number[];
}

export async function servePhotos(
  [node, ...nodeArgs]: Command,
  packagePath: string,
  model: string,
  minutes: number,
): Promise<Served> {
  const tf = createRequire(__filename)('../..') as typeof Weft;
  const script = join(__dirname, 'photo_server.ts');
  const server = spawn(node, [...nodeArgs, '--require', require.resolve('tsx/cjs'), script, packagePath, model], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  try {
    const [port] = (await once(createInterface(server.stdout), 'line')) as [string];
    const served: Served = { photos: 0, resident_mb: Array<number>(10).fill(0) };
    const start = performance.now();
    for (let call = 0, tenth = 0; tenth < 10; tenth = Math.floor((performance.now() - start) / (6000 * minutes))) {
      const photos = [];
      for (let left = 1 + ((5 * call++) % 8); left > 0; left--) photos.push(await photo(tf, served.photos++));
      const response = await fetch(`http://127.0.0.1:${port}`, { method: 'POST', body: JSON.stringify(photos) });
      const { resident_mb } = (await response.json()) as { resident_mb: number };
      served.resident_mb[tenth] = Math.max(served.resident_mb[tenth], resident_mb);
    }
    return served;
  } finally {
    server.kill();
  }
}

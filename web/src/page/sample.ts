// What the page starts with. vite.config.mts fetches the package that has these files.
/// <reference types="vite/client" />
import photo from 'esrgan/assets/fixture.png?url';
import shard from 'esrgan/models/x4/group1-shard1of1.bin?url';
import model from 'esrgan/models/x4/model.json?url';
import type { Upload } from '../messages';

export { default as SAMPLE_LICENCE } from 'esrgan/LICENSE?raw';

const FILES = { 'model.json': model, 'group1-shard1of1.bin': shard, 'flower.png': photo };

export function fetchSample(): Promise<Upload[]> {
  return Promise.all(
    Object.entries(FILES).map(async ([path, url]) => {
      const response = await fetch(url);
      if (!response.ok) throw new Error(`${url}: the server answered ${response.status}.`);
      return { path, file: new File([await response.blob()], path) };
    }),
  );
}

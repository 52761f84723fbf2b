import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The examples in JavaScript on a page of the manual, which is a path in the repository. */
export function examplesOn(page: string): string[] {
  const text = readFileSync(join(__dirname, '../..', page), 'utf8');
  return [...text.matchAll(/^```js\n([^]*?)^```/gm)].map((match) => match[1]);
}

/** A graph model that gives the mean colour of pictures of any size. */
export const MEAN_COLOUR = JSON.stringify({
  format: 'graph-model',
  modelTopology: {
    versions: {},
    node: [
      { name: 'pictures', op: 'Placeholder', attr: { dtype: { type: 'DT_FLOAT' } } },
      { name: 'axes', op: 'Const', attr: { dtype: { type: 'DT_INT32' } } },
      { name: 'colour', op: 'Mean', input: ['pictures', 'axes'] },
    ],
  },
  weightsManifest: [{ paths: ['axes.bin'], weights: [{ name: 'axes', shape: [2], dtype: 'int32' }] }],
});
export const MEAN_COLOUR_WEIGHTS = new Uint8Array(Int32Array.of(1, 2).buffer);

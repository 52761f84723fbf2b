import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { io } from '@tensorflow/tfjs';

/** Loads a folder's model.json on any back end. TF.js itself reads no files. */
export function fromFolder(folder: string): { load: io.LoadHandler } {
  const read = (name: string) => readFileSync(join(folder, name));
  const readWeights = async (manifest: io.WeightsManifestConfig): Promise<[io.WeightsManifestEntry[], ArrayBuffer]> => [
    io.getWeightSpecs(manifest),
    new Uint8Array(Buffer.concat(manifest.flatMap(({ paths }) => paths.map(read)))).buffer,
  ];
  return { load: () => io.getModelArtifactsForJSON(JSON.parse(read('model.json').toString()), readWeights) };
}

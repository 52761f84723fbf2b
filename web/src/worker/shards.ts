// Reads the weight files of a model.json. `tf.io.browserFiles` refuses extra files, and gives a model without any
// of its weight files random weights.
import * as tf from '@tensorflow/tfjs';
import { baseName, type Upload } from '../messages';

type Group = tf.io.WeightsManifestConfig[number];

const ELEMENT_BYTES: Record<string, number> = { bool: 1, uint8: 1, uint16: 2, float16: 2, int32: 4, float32: 4 };

/** NaN if it holds strings or blocks, whose sizes the manifest does not give. Their decoders check them. */
function neededBytes({ weights }: Group): number {
  const sizes = weights.map(({ shape, dtype, quantization }) =>
    quantization && 'block_size' in quantization
      ? NaN
      : tf.util.sizeFromShape(shape) * ELEMENT_BYTES[quantization?.dtype ?? dtype],
  );
  return sizes.reduce((sum, size) => sum + size, 0);
}

/** Files that were chosen one by one have lost their folders. */
function findShard(path: string, model: Upload, uploads: Upload[]): Upload | undefined {
  const beside = model.path.replace(/[^/]*$/, '') + path.replace(/^\.\//, '');
  return uploads.find((upload) => upload.path === beside) ?? uploads.find((upload) => upload.path === baseName(path));
}

async function checkSizes(group: Group, shards: Upload[]): Promise<void> {
  const needed = neededBytes(group);
  const given = shards.reduce((sum, { file }) => sum + file.size, 0);
  if (given === needed) return;
  for (const { path, file } of shards) {
    const head = await file.slice(0, 100).text();
    if (head.startsWith('version https://git-lfs')) throw new Error(`${path} is a Git LFS pointer. Run git lfs pull.`);
    if (/^\s*<(!doctype|html)/i.test(head)) throw new Error(`${path} is a web page, not weights. Download it again.`);
  }
  if (Number.isNaN(needed)) return;
  // The converter gives every shard but the last the same size, so a smaller one stands out.
  const largest = Math.max(...shards.map(({ file }) => file.size));
  const short = shards.slice(0, -1).filter(({ file }) => file.size < largest);
  const suspects = short.length > 0 ? short : shards.length > 2 ? shards.slice(-1) : shards;
  const names = suspects.map(({ path }) => path).join(' or ');
  throw new Error(`${names} is damaged, or belongs to another model. The weights need ${needed} bytes, not ${given}.`);
}

/** In the order of the manifest. */
export async function findShards(manifest: Group[], model: Upload, uploads: Upload[]): Promise<Upload[]> {
  const missing = manifest.flatMap(({ paths }) => paths).filter((path) => !findShard(path, model, uploads));
  if (missing.length > 0) {
    const more = missing.length > 5 ? ` and ${missing.length - 5} more` : '';
    const subject =
      missing.length === 1 ? `file ${missing[0]} is` : `files ${missing.slice(0, 5).join(', ')}${more} are`;
    throw new Error(`its weight ${subject} missing. Choose all of the model's files together, or its folder.`);
  }
  const groups = manifest.map(({ paths }) => paths.map((path) => findShard(path, model, uploads) as Upload));
  for (const [index, shards] of groups.entries()) await checkSizes(manifest[index], shards);
  return groups.flat();
}

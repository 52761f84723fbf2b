// The encoder is the published all-MiniLM-L6-v2. The decoder has DistilGPT-2's layers, and random weights.
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheNames, transformerModel, type Form, type Sizes } from '../../js/test/transformer_model';
import { CACHE, cached } from './cache';
import type { Task } from './task';

export interface Model {
  /** Fetches or writes the model's file. `lengths` has the number of tokens in each call. */
  task(form: Form, lengths: number[]): Promise<Task>;
}

const MINILM_URL = 'https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/onnx';
const MINILM_FILES: Partial<Record<Form, { name: string; sha256: string }>> = {
  float32: { name: 'model.onnx', sha256: '759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e' },
  int8: { name: 'model_quantized.onnx', sha256: 'afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1' },
};
const MINILM_WIDTH = 384;
const DECODER: Sizes = { layers: 6, width: 768, heads: 12, hidden: 3072, vocabulary: 16384, causal: true };

const range = (start: number, length: number) => Array.from({ length }, (_, i) => start + i);
/** Scattered ids that both vocabularies have, above those that BERT reserves. */
const token = (index: number) => 2000 + ((index * 7919) % 14000);

async function download(url: string, sha256: string, file: string): Promise<void> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: the server answered ${response.status}`);
  const bytes = new Uint8Array(await response.arrayBuffer());
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (actual !== sha256) throw new Error(`${url} has the SHA-256 ${actual}, and not ${sha256}`);
  writeFileSync(file, bytes);
}

export const encoder: Model = {
  async task(form, lengths) {
    const published = MINILM_FILES[form];
    if (published === undefined) throw new Error(`The encoder has no ${form} form.`);
    const { name, sha256 } = published;
    const folder = await cached(`minilm-${sha256.slice(0, 12)}`, (folder) =>
      download(`${MINILM_URL}/${name}`, sha256, join(folder, name)),
    );
    const calls = lengths.map((length, text) => ({
      input_ids: range(text * 1000, length).map(token),
      attention_mask: Array(length).fill(1),
      token_type_ids: Array(length).fill(0),
    }));
    return { file: join(folder, name), calls, output: 'last_hidden_state', sampleSize: MINILM_WIDTH, caches: [] };
  },
};

export const decoder: Model = {
  async task(form, lengths) {
    const file = join(CACHE, `decoder-${form}.onnx`);
    // Level 4 opens ONNX Runtime's quickest path for 4-bit weights.
    writeFileSync(file, transformerModel(DECODER, form, 4));
    // The tokens are given, and not chosen from the logits, so that all runtimes compute the same thing.
    let position = 0;
    const calls = lengths.map((length) => {
      const positions = range(position, length);
      position += length;
      return { input_ids: positions.map(token), position_ids: positions };
    });
    const emptyShape = [1, DECODER.heads, 0, DECODER.width / DECODER.heads];
    const caches = cacheNames(DECODER).map((name) => ({
      input: `past_${name}`,
      output: `present_${name}`,
      emptyShape,
    }));
    return { file, calls, output: 'result', sampleSize: DECODER.width, caches };
  },
};

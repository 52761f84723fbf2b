import type { Form } from '../../js/test/transformer_model';
import { decoder, encoder, type Model } from './models';

export interface Job {
  title: string;
  model: Model;
  form: Form;
  /** The tokens in each call. The first call counts as start-up, and the title describes the rest. */
  lengths: number[];
}

const repeat = (count: number, length: number): number[] => Array(count).fill(length);

/** Quantiles of a log-logistic distribution, shuffled: as in real text, most are near 30 and a few are long. */
const MIXED_LENGTHS = Array.from({ length: 100 }, (_, i) => {
  const quantile = (((i * 37) % 100) + 0.5) / 100;
  return Math.min(256, Math.max(4, Math.round(30 * (quantile / (1 - quantile)) ** 0.45)));
});

const KINDS: Record<string, Omit<Job, 'form'>> = {
  'encode-24': { title: '20 texts of 24 tokens', model: encoder, lengths: repeat(21, 24) },
  'encode-128': { title: '20 texts of 128 tokens', model: encoder, lengths: repeat(21, 128) },
  'encode-512': { title: '5 texts of 512 tokens', model: encoder, lengths: repeat(6, 512) },
  'encode-varied': {
    title: `100 texts of ${new Set(MIXED_LENGTHS).size} lengths`,
    model: encoder,
    lengths: [30, ...MIXED_LENGTHS],
  },
  decode: { title: '64 tokens with a KV cache', model: decoder, lengths: [32, ...repeat(64, 1)] },
};

/** A name is one of KINDS, with `-int8` or `-int4` for quantized weights. */
export function findJob(name: string): Job {
  const [, kind, form] = /^(.*?)(?:-(int[48]))?$/s.exec(name) as string[];
  if (!Object.hasOwn(KINDS, kind))
    throw new Error(`There is no job ${name}. Choose ${Object.keys(KINDS).join(', ')}, or one with -int8 or -int4.`);
  const job = KINDS[kind];
  return form === undefined
    ? { ...job, form: 'float32' }
    : { ...job, form: form as Form, title: `${job.title}, ${form}` };
}

// Class names, in the forms that models are published with.
import { baseName, type Upload } from '../messages';

const TEXT = /\.(txt|names|labels|json)$/i;
const NAMED_AS_LABELS = /label|class|synset|categor|names/i;
const OTHER_TEXT = /^(readme|licen[cs]e|notice|requirements|changelog)/i;
/** Hugging Face and Teachable Machine keep the names inside these. */
const SETTINGS = /^(config|metadata)\.json$/i;
const MOST_BYTES = 16 << 20;

/** Notepad's "Unicode" is UTF-16, which `File.text` does not know. */
async function readText(file: File): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return new TextDecoder({ 0xff: 'utf-16le', 0xfe: 'utf-16be' }[bytes[0]] ?? 'utf-8').decode(bytes);
}

/** A list, or an object whose keys count from 0. Keras's ImageNet index has `[id, name]` for each. */
function labelsInJson(json: Record<string, unknown> | null): string[] | undefined {
  const entries = Object.entries(json?.id2label ?? json?.labels ?? json ?? []);
  const labels = entries.map(([key, entry], i) => key === String(i) && (Array.isArray(entry) ? entry.at(-1) : entry));
  return labels.every((label) => typeof label === 'string') ? labels : undefined;
}

async function readLabels({ path, file }: Upload): Promise<string[] | undefined> {
  if (file.size > MOST_BYTES) return undefined;
  const text = await readText(file);
  if (!/\.json$/i.test(path)) return text.split(/[\r\n]+/).flatMap((line) => line.trim() || []);
  try {
    return labelsInJson(JSON.parse(text));
  } catch (error) {
    throw new Error(`${path} is damaged: ${(error as Error).message}`, { cause: error });
  }
}

/** `uploads` are those that the model has left over. */
export async function findLabels(uploads: Upload[]): Promise<{ path: string; names: string[] } | undefined> {
  const texts = uploads.filter(({ path }) => TEXT.test(path) && !OTHER_TEXT.test(baseName(path)));
  const named = texts.filter(({ path }) => NAMED_AS_LABELS.test(baseName(path)));
  const settings = texts.filter(({ path }) => SETTINGS.test(baseName(path)));
  const plain = texts.filter(({ path }) => !/\.json$/i.test(path) || uploads.length === 1);
  for (const upload of [...named, ...settings, ...(plain.length === 1 ? plain : [])]) {
    const names = await readLabels(upload);
    if (names?.length) return { path: upload.path, names };
  }
  if (named.length === 0) return undefined;
  throw new Error(`${named[0].path} holds no labels. Give one name a line, or a JSON list of names.`);
}

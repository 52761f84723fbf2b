// Finds the model among the files that the user gave.
import { messageOf, type Upload } from '../messages';
import type { ModelSource } from './picture_model';
import { sessionSource } from './session_model';
import { kerasSource, tfjsSource } from './tfjs_model';

const SESSION_FILE = /\.(onnx|tflite|lite)$/i;
const KERAS_FILE = /\.(keras|h5|hdf5)$/i;
const ONLY_WEIGHTS = /\.weights\.h5$/i;

async function isModel({ path, file }: Upload): Promise<boolean> {
  if (SESSION_FILE.test(path) || KERAS_FILE.test(path)) return true;
  if (!/\.json$/i.test(path)) return false;
  // By its words, so that a file that is cut short is still found, and reported.
  return /(^|\/)model\.json$/i.test(path) || /"(modelTopology|weightsManifest)"/.test(await file.text());
}

export async function findModel(uploads: Upload[]): Promise<Upload | undefined> {
  const all = [];
  for (const upload of uploads) if (await isModel(upload)) all.push(upload);
  const models = all.length > 1 ? all.filter(({ path }) => !ONLY_WEIGHTS.test(path)) : all;
  if (models.length <= 1) return models[0] ?? all[0];
  const paths = models.map(({ path }) => path).sort();
  throw new Error(`These files hold ${models.length} models. Give one of them: ${paths.slice(0, 8).join(', ')}.`);
}

export function readSource(model: Upload, uploads: Upload[]): Promise<ModelSource> {
  if (SESSION_FILE.test(model.path)) return sessionSource(model, uploads);
  return KERAS_FILE.test(model.path) ? kerasSource(model) : tfjsSource(model, uploads);
}

/** The same error, which now starts with the model's file. */
export function naming({ path, file }: Upload, cause: unknown): Error {
  const message = messageOf(cause).replace(/^(ONNX|TFLite) model: /, '');
  const named = message.startsWith(`${file.name}: `) ? message.slice(file.name.length + 2) : message;
  return new Error(`${path}: ${named}`, { cause });
}

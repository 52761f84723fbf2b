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
  // Searched as text and not parsed, so that a file that is cut short is still found, and reported.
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

/** An error that starts with the model's file. */
export const errorIn = ({ path }: Upload, cause: unknown) => new Error(`${path}: ${messageOf(cause)}`, { cause });

/** Its errors name the file. */
export function readSource(model: Upload, uploads: Upload[]): Promise<ModelSource> {
  // weft's reader gets the file's name, and so gives it in its own errors.
  if (KERAS_FILE.test(model.path)) return kerasSource(model);
  const read = SESSION_FILE.test(model.path) ? sessionSource : tfjsSource;
  return read(model, uploads).catch((error) => Promise.reject(errorIn(model, error)));
}

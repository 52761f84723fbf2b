// The model that the page shows: opening it, running it and timing it.
import { chooseBackend } from 'weft/browser';
import { BACKEND_LABELS, isWeft, type BackendName, type Job, type PixelRange, type Upload } from '../messages';
import { currentBackend, describeDevice, useBackend } from './backends';
import { isInterrupted } from './current_call';
import { errorIn, findModel, readSource } from './model_files';
import { runOnPhoto, type PhotoRun } from './photo_run';
import { describeShape, inputLayout, type ModelSource, type PictureModel } from './picture_model';
import { isFloat } from './pixels';
import { showOutputs } from './views';

const TIMED_RUNS = 15;
const WARM_UP_RUNS = 2;
/** A run that takes longer is timed even if it is the first, since planning and compiling are a small part of it. */
const LONGEST_WARM_UP_MS = 10_000;
const BUDGET_MS = 1200;

let source: ModelSource | undefined;
/** On the chosen back end. */
let loaded: PictureModel | undefined;
let lastRun: PhotoRun | undefined;

function load(): Promise<PictureModel> {
  if (source === undefined) throw new Error('Choose a model first.');
  return source.load();
}

async function replaceLoaded(model?: PictureModel): Promise<void> {
  await loaded?.dispose();
  loaded = model;
}

export async function switchBackend(name?: BackendName) {
  await replaceLoaded();
  await (name === undefined ? chooseBackend() : useBackend(name));
  return { name: currentBackend(), device: describeDevice() };
}

/** Undefined if the files hold no model. After a failure, the previous model stays in use. */
export async function openModel(uploads: Upload[]) {
  const main = await findModel(uploads);
  if (main === undefined) return undefined;
  const opened = await readSource(main, uploads);
  let model;
  try {
    model = await opened.load();
    const { width, height, channels } = inputLayout(model);
    // Few files say which range of pixels they expect.
    const range: PixelRange = opened.rescales || !isFloat(model.inputs[0].dtype) ? 'bytes' : 'unit';
    await replaceLoaded(model);
    source = opened;
    const size = width < 0 && height < 0 ? 'any size' : describeShape([width, height]);
    const facts = `${opened.format}, takes ${size} in ${channels === 1 ? 'grey' : 'colour'}`;
    return { path: main.path, facts, range, usedPaths: opened.usedPaths };
  } catch (error) {
    await model?.dispose();
    throw errorIn(main, error);
  }
}

export async function run(job: Job) {
  const model = (loaded ??= await load());
  const { size, outputs } = (lastRun = await runOnPhoto(model, job));
  const { views, notes } = await showOutputs(outputs, { ...inputLayout(model), ...size }, job);
  if (size.width !== job.photo.width || size.height !== job.photo.height) {
    notes.push(`The model got the picture at ${size.width} × ${size.height}.`);
  }
  return { views, notes };
}

/** The median, once warm. A slow model gets fewer runs, and one that is interrupted may get none. */
async function medianMs({ again }: PhotoRun): Promise<number | undefined> {
  const times: number[] = [];
  try {
    for (let run = 1, spent = 0; times.length < TIMED_RUNS && spent < BUDGET_MS && !(await isInterrupted()); run++) {
      const start = performance.now();
      await again();
      const ms = performance.now() - start;
      if (run <= WARM_UP_RUNS && ms < LONGEST_WARM_UP_MS) continue;
      times.push(ms);
      spent += ms;
    }
  } catch (error) {
    if (!(await isInterrupted())) throw error;
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

/** Times the last `run`. */
export async function time() {
  return { ms: await medianMs(lastRun as PhotoRun), backend: BACKEND_LABELS[(loaded as PictureModel).backend] };
}

export async function timeLane(backend: BackendName, job: Job): Promise<number | undefined> {
  if (source?.needsWeft && !isWeft(backend)) throw new Error(`TF.js does not open ${source.format} files.`);
  const home = currentBackend();
  let model;
  try {
    await useBackend(backend);
    model = await load();
    if (model.backend !== backend) throw new Error(`${source?.format} files do not run on this back end.`);
    return await medianMs(await runOnPhoto(model, job));
  } finally {
    await model?.dispose();
    await useBackend(home);
  }
}

import { baseName, type Job, type PixelRange, type Upload, type View } from '../messages';
import { call, interrupt } from './calls';
import { barRow, byId, create, formatMs } from './elements';
import { findLabels } from './labels';
import { fetchSample, SAMPLE_LICENCE } from './sample';
import { othersWait, runTask, type Report } from './tasks';
import { onUploads } from './uploads';

const PICTURE = /\.(png|jpe?g|jfif|gif|webp|avif|bmp|svg|heic|heif|tiff?)$/i;
/** A narrower picture is shown enlarged, with its pixels as they are. */
const SMALL_WIDTH = 256;

const range = byId<HTMLSelectElement>('pixel-range');
let picture: { name: string; bitmap: ImageBitmap } | undefined;
let labels: string[] = [];
let isRunning = false;

export function currentJob(): Job {
  if (picture === undefined) throw new Error('Choose a picture first.');
  return { photo: picture.bitmap, range: range.value as PixelRange, labels };
}

const someOf = (uploads: Upload[]) =>
  uploads
    .slice(0, 3)
    .map(({ path }) => path)
    .join(', ') + (uploads.length > 3 ? ` and ${uploads.length - 3} more` : '');

function showViews(views: View[]): void {
  const result = byId('result');
  for (const link of result.querySelectorAll('a')) URL.revokeObjectURL(link.href);
  const stem = picture?.name.replace(/\.\w+$/, '');
  const figures = views.map(({ caption, saved, bars = [], text }, index) => {
    const [url, isPicture] = [URL.createObjectURL(saved), saved.type === 'image/png'];
    const download = `${stem}-result${index > 0 ? `-${index + 1}` : ''}.${isPicture ? 'png' : 'json'}`;
    const figure = create('figure');
    if (isPicture) figure.append(create('img', { src: url, alt: caption }));
    if (text !== undefined) figure.append(create('code', { textContent: text }));
    const save = create('a', { className: 'button', href: url, download, textContent: 'Save' });
    figure.append(...bars.map(barRow), create('figcaption', {}, create('small', { textContent: caption }), save));
    return figure;
  });
  result.replaceChildren(...figures);
  byId('run-notes').textContent = '';
}

async function runAndTime(report: Report, remarks: string[]): Promise<void> {
  showViews([]);
  const onProgress = (share: number) => report(`Running… ${Math.round(100 * share)}%`);
  const { views, notes } = await call('run', [currentJob()], onProgress);
  showViews(views);
  byId('run-notes').textContent = [...remarks, ...notes].join(' ');
  if (othersWait()) return report('Done.');
  report('Timing…');
  const { ms, backend } = await call('time', []);
  report(ms === undefined ? 'Done.' : `${formatMs(ms)} a picture on ${backend}`);
}

/** Makes a change, and then runs the model. The change gives remarks to show with the result. */
export function runAgain(change: () => Promise<string[]> = async () => []): Promise<void> {
  // The run in progress is stopped, since its result is about to be replaced.
  if (isRunning) interrupt();
  return runTask('the model', byId('run-status'), async (report) => {
    report('Running…');
    const remarks = await change();
    isRunning = true;
    await runAndTime(report, remarks).finally(() => (isRunning = false));
  });
}

async function takePicture({ path, file }: Upload): Promise<void> {
  // Through an element, since `createImageBitmap` reads no SVG file.
  const image = create('img', { id: 'picture', src: URL.createObjectURL(file), alt: 'The picture' });
  const bitmap = await image
    .decode()
    .then(() => createImageBitmap(image))
    .catch((cause) => {
      URL.revokeObjectURL(image.src);
      throw new Error(`${path} is not a picture that this browser reads.`, { cause });
    });
  image.classList.toggle('small', bitmap.width < SMALL_WIDTH);
  URL.revokeObjectURL(byId<HTMLImageElement>('picture').src);
  byId('picture').replaceWith(image);
  showViews([]);
  picture?.bitmap.close();
  picture = { name: baseName(path), bitmap };
  byId('picture-facts').textContent = `${picture.name}, ${bitmap.width} × ${bitmap.height}`;
}

function showLabels(found?: { path: string; names: string[] }): void {
  labels = found?.names ?? [];
  byId('label-facts').textContent = found ? `${labels.length} labels from ${found.path}` : '';
}

/** Sorts files into a model, its labels and a picture, in any mixture. */
async function takeUploads(uploads: Upload[], known?: { title: string; range: PixelRange }): Promise<string[]> {
  if (uploads.length === 0) throw new Error('That folder is empty.');
  const pictures = uploads.filter(({ path, file }) => PICTURE.test(path) || file.type.startsWith('image/'));
  const others = uploads.filter((upload) => !pictures.includes(upload));
  // Pictures in a model's folder are usually its plots.
  const photo = pictures.find(({ path }) => others.length === 0 || !path.includes('/'));
  if (photo) await takePicture(photo);

  const model = await call('openModel', [others]);
  if (model) {
    byId('model-name').textContent = known?.title ?? model.path;
    byId('model-facts').textContent = model.facts;
    range.value = known?.range ?? model.range;
    showLabels();
    showViews([]);
  }
  const rest = others.filter(({ path }) => !model?.usedPaths.includes(path));
  const found = await findLabels(rest);
  if (found) showLabels(found);
  if (!photo && !model && !found) {
    throw new Error(
      `There is no model, picture or labels file in ${someOf(uploads)}. ` +
        'A model is a model.json together with its weight files, or an .onnx, .tflite, .keras or .h5 file.',
    );
  }
  const unused = [...rest, ...pictures].filter((upload) => upload !== photo && upload.path !== found?.path);
  return unused.length > 0 ? [`Not used: ${someOf(unused)}.`] : [];
}

export function setUpRun(): void {
  byId('licence').textContent = SAMPLE_LICENCE;
  onUploads((read) => {
    byId('run-status').scrollIntoView({ block: 'nearest' });
    void runAgain(async () => takeUploads(await read()));
  });
  range.onchange = () => runAgain();
  void runAgain(async () => takeUploads(await fetchSample(), { title: 'ESRGAN, four times larger', range: 'bytes' }));
}

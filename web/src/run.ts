import * as tf from '@tensorflow/tfjs';
import { byId, create, formatMs, onFiles, runTask, showBars } from './page';
import { inputShape, loadFiles, predict, timePrediction, toInput, type Model } from './picture_model';
import { drawWeave, edgeFinder } from './samples';

const TOP_CLASSES = 5;
const SMALLEST_PICTURE = 16;

const picture = byId<HTMLCanvasElement>('picture');
const range = byId<HTMLSelectElement>('pixel-range');
let model: Model;

export const currentModel = () => model;
export const pictureFor = (target: Model) => toInput(target, picture, range.value.split(',').map(Number));

async function asPicture(output: tf.Tensor): Promise<HTMLElement> {
  const canvas = create('canvas');
  const stretched = tf.tidy(() => {
    const raised = output.squeeze([0]).sub(output.min());
    return raised.div(raised.max().add(1e-12)).clipByValue(0, 1) as tf.Tensor3D;
  });
  await tf.browser.toPixels(stretched, canvas).finally(() => stretched.dispose());
  return canvas;
}

async function asClasses(output: tf.Tensor): Promise<HTMLElement> {
  const scores = Array.from(await output.data(), (score, index) => ({ score, index })).sort(
    (a, b) => b.score - a.score,
  );
  const top = scores.slice(0, TOP_CLASSES);
  const bars = top.map(({ score, index }, rank) => ({
    label: `#${index}`,
    share: Math.max(0, score / Math.max(1, top[0].score)),
    text: score.toFixed(3),
    marked: rank === 0,
  }));
  return showBars(create('div', { className: 'bars' }), bars);
}

async function asNumbers(output: tf.Tensor): Promise<HTMLElement> {
  const first = Array.from((await output.data()).slice(0, 3), (value) => value.toPrecision(3));
  return create('code', { textContent: first.join(', ') + (output.size > first.length ? ', …' : '') });
}

async function showOutputs(outputs: tf.Tensor[]): Promise<void> {
  const views = [];
  for (const output of outputs) {
    const [, height, width, channels] = output.shape;
    const isPicture = output.rank === 4 && Math.min(height, width) >= SMALLEST_PICTURE && [1, 3].includes(channels);
    const view = isPicture ? asPicture : output.rank === 2 && outputs.length === 1 ? asClasses : asNumbers;
    views.push(await view(output), create('small', { textContent: `${output.dtype} ${output.shape.join(' × ')}` }));
  }
  byId('result').replaceChildren(...views);
}

/** Makes a change, and then runs the model. */
export function runModel(change: () => unknown = () => undefined): Promise<void> {
  return runTask(byId('run-status'), async (report) => {
    report('Running…');
    await change();
    byId('model-facts').textContent = `takes ${inputShape(model).join(' × ')}`;
    byId('result').replaceChildren();
    const input = pictureFor(model);
    try {
      const outputs = await predict(model, input);
      await showOutputs(outputs).finally(() => tf.dispose(outputs));
      report(`${formatMs(await timePrediction(model, input))} a picture on ${tf.getBackend()}`);
    } finally {
      input.dispose();
    }
  });
}

async function takeModel(files: File[]): Promise<void> {
  const loaded = await loadFiles(files);
  model.dispose();
  model = loaded;
  byId('model-name').textContent = `Your ${loaded instanceof tf.GraphModel ? 'graph' : 'layers'} model`;
}

async function takePicture([file]: File[]): Promise<void> {
  const bitmap = await createImageBitmap(file).catch(() =>
    Promise.reject(new Error(`${file.name} is not a picture that this browser reads.`)),
  );
  [picture.width, picture.height] = [bitmap.width, bitmap.height];
  picture.getContext('2d')?.drawImage(bitmap, 0, 0);
}

export function setUpRun(): void {
  model = edgeFinder();
  drawWeave(picture);
  onFiles(byId('model-drop'), (files) => runModel(() => takeModel(files)));
  onFiles(byId('picture-drop'), (files) => runModel(() => takePicture(files)));
  range.onchange = () => runModel();
}

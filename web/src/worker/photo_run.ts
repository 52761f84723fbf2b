// Chooses the size at which a model gets a photo, and runs it.
import type { Job } from '../messages';
import { inputLayout, type Output, type PictureModel } from './picture_model';
import { inputSize, MOST_CANVAS_PIXELS, shrunkTo, toInput, type Size } from './pixels';
import { asPlanes } from './planes';
import { inTiles, TILE_SIDE } from './tiles';

/** For a model that takes any size, and has to see the whole photo at once. */
const MOST_INPUT_PIXELS = 1 << 20;
/** Networks that halve a picture and then double it again need sides that divide evenly. */
const SIDE_STEP = 32;

export interface PhotoRun {
  size: Size;
  outputs: Output[];
  again(): Promise<unknown>;
}

async function runAt(model: PictureModel, size: Size, { photo, range }: Job): Promise<PhotoRun> {
  const input = toInput(model, photo, size, range);
  return { size, outputs: await model.run(input), again: () => model.run(input) };
}

/** How many times the model enlarges a picture of any size. It is 1 for a model of another kind. */
async function scaleOf(model: PictureModel, job: Job): Promise<number> {
  const { width, height, channelsFirst } = inputLayout(model);
  if (width > 0 || height > 0 || model.inputs[0].dtype !== 'float32') return 1;
  const { size, outputs } = await runAt(model, { width: TILE_SIDE, height: TILE_SIDE }, job);
  const isPicture = outputs.length === 1 && outputs[0].shape.length === model.inputs[0].shape.length;
  const scale = ((isPicture && asPlanes(outputs[0], size, channelsFirst)?.width) || TILE_SIDE) / TILE_SIDE;
  return Number.isInteger(scale) ? scale : 1;
}

export async function runOnPhoto(model: PictureModel, job: Job): Promise<PhotoRun> {
  const { photo } = job;
  const scale = photo.width * photo.height > TILE_SIDE ** 2 ? await scaleOf(model, job) : 1;
  if (scale > 1) return runAt(inTiles(model, scale), shrunkTo(MOST_CANVAS_PIXELS / scale ** 2, photo), job);

  const own = inputSize(model, shrunkTo(MOST_INPUT_PIXELS, photo));
  const toStep = (side: number) => SIDE_STEP * Math.max(1, Math.round(side / SIDE_STEP));
  const even = inputSize(model, { width: toStep(own.width), height: toStep(own.height) });
  const first = runAt(model, own, job);
  return even.width === own.width && even.height === own.height ? first : first.catch(() => runAt(model, even, job));
}

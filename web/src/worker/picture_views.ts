// Shows an output that has a value for each pixel: as a picture, a mask, a map of classes or a map of values.
import type { Bar, Job, View } from '../messages';
import type { Layout, Output } from './picture_model';
import { drawn, isFloat, MOST_CANVAS_PIXELS, shrunkTo, type Size } from './pixels';
import { colourRange, paint, paintLevels, type Planes } from './planes';

const LISTED_CLASSES = 8;
const OVERLAY_ALPHA = 150;
const PALETTE = [
  [120, 120, 120],
  [230, 25, 75],
  [60, 180, 75],
  [255, 225, 25],
  [0, 130, 200],
  [245, 130, 48],
  [145, 30, 180],
  [70, 240, 240],
  [240, 50, 230],
  [170, 110, 40],
  [0, 128, 128],
];

type Context = OffscreenCanvasRenderingContext2D;

async function view(kind: string, { canvas }: Context, bars?: Bar[]): Promise<View> {
  return { caption: `${kind}, ${canvas.width} × ${canvas.height}`, saved: await canvas.convertToBlob(), bars };
}

function combine(context: Context, operation: GlobalCompositeOperation, layer: CanvasImageSource): Context {
  context.globalCompositeOperation = operation;
  context.drawImage(layer, 0, 0, context.canvas.width, context.canvas.height);
  return context;
}

/** Whether each pixel's channels sum to 1, as they do after a softmax. */
function sumsToOne({ width, height, channels, at }: Planes): boolean {
  for (let i = 0; i < width * height; i++) {
    let sum = 0;
    for (let c = 0; c < channels; c++) sum += at(i, c);
    if (!(Math.abs(sum - 1) < 1e-3)) return false;
  }
  return true;
}

function classesOf({ width, height, channels, at }: Planes): Int32Array {
  return Int32Array.from({ length: width * height }, (_, i) => {
    let best = 0;
    for (let c = 1; c < channels; c++) if (at(i, c) > at(i, best)) best = c;
    return channels === 1 ? at(i, 0) : best;
  });
}

function classMap(planes: Planes, { photo, labels }: Job, size: Size): Promise<View> {
  const classes = classesOf(planes);
  const counts = new Map<number, number>();
  for (const index of classes) counts.set(index, (counts.get(index) ?? 0) + 1);
  // By area, so that the classes that are listed never share a colour.
  const ranked = [...counts].sort((a, b) => b[1] - a[1]);
  const colours = new Map(ranked.map(([index], rank) => [index, PALETTE[index === 0 ? 0 : 1 + (rank % 10)]]));
  const bars = ranked.slice(0, LISTED_CLASSES).map(([index, count]) => ({
    label: labels[index] ?? `class ${index}`,
    share: count / classes.length,
    text: `${((100 * count) / classes.length).toFixed(1)}%`,
    colour: `rgb(${colours.get(index)})`,
  }));
  const overlay = paint(planes, (i, c) => colours.get(classes[i])?.[c] ?? OVERLAY_ALPHA);
  return view('Classes', combine(drawn(photo, size), 'source-over', overlay), bars);
}

/** `fed` is the input as the model got it. */
export function pictureViews(output: Output, planes: Planes, fed: Layout, job: Job): Promise<View>[] {
  const { photo, range, labels } = job;
  const { channels, low, high } = planes;
  const photoSize = shrunkTo(MOST_CANVAS_PIXELS, photo);
  const holdsIndices = channels === 1 && /^(bool|u?int(16|32|64))$/.test(output.dtype);
  const holdsScores =
    channels > 1 && (channels === 2 || channels > 4 || channels === labels.length || sumsToOne(planes));
  if (holdsIndices || holdsScores) return [classMap(planes, job, photoSize)];

  const [black, white] = colourRange(planes, output.dtype, range);
  const isEnlarged = planes.width > fed.width;
  if (channels > 1 || (fed.channels === 1 && isEnlarged)) {
    // The photo may have been resized for the model, which is undone here.
    const width = (photo.width * planes.width) / fed.width;
    const height = (photo.height * planes.height) / fed.height;
    const picture = drawn(paintLevels(planes, [black, white]), shrunkTo(MOST_CANVAS_PIXELS, { width, height }));
    return [view('Picture', channels < 4 ? combine(picture, 'destination-in', photo) : picture)];
  }
  if (isFloat(output.dtype) && (low < -0.01 || high > 1.01)) {
    const kind = `Values from ${low.toPrecision(3)} (black) to ${high.toPrecision(3)} (white)`;
    return [view(kind, drawn(paintLevels(planes, [low, high]), photoSize))];
  }
  const [clear, solid] = isFloat(output.dtype) ? [0, 1] : [black, white];
  const alpha = paint(planes, (i) => (255 * (planes.at(i, 0) - clear)) / (solid - clear));
  return [
    view('Mask', drawn(paintLevels(planes, [clear, solid]), photoSize)),
    view('Cut out', combine(drawn(photo, photoSize), 'destination-in', alpha)),
  ];
}

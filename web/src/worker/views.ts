// Chooses how to show each of a model's outputs.
import type { Bar, Job, View } from '../messages';
import { describeShape, type Layout, type Output } from './picture_model';
import { pictureViews } from './picture_views';
import { isFloat } from './pixels';
import { asPlanes, extremes } from './planes';

const TOP_CLASSES = 5;
const SHOWN_NUMBERS = 6;

const asJson = (value: unknown) => new Blob([JSON.stringify(value)], { type: 'application/json' });
const describe = ({ name, dtype, shape }: Output) => `${name}: ${dtype} ${describeShape(shape)}`;
const isVector = ({ shape, data, dtype }: Output) => dtype !== 'string' && shape.some((size) => size === data.length);

/** One sigmoid stands for two classes. */
const scoresOf = ({ data }: Output, labels: string[]) =>
  data.length === 1 && labels.length === 2 ? [1 - data[0], data[0]] : Array.from(data);

/** Scores from 0 to 1, for the lengths of bars. Logits go through a softmax. */
function toShares(scores: number[], dtype: string): number[] {
  if (dtype === 'uint8' || dtype === 'int8') return scores.map((score) => (score + (dtype === 'int8' ? 128 : 0)) / 255);
  const { low, high } = extremes(scores);
  if (low >= 0 && high <= 1) return scores;
  const weights = scores.map((score) => Math.exp(score - high));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

function classView(output: Output, labels: string[]): View {
  const scores = scoresOf(output, labels);
  const shares = toShares(scores, output.dtype);
  const ranked = scores
    .map((score, index) => ({
      index,
      label: labels.length === scores.length ? labels[index] : `class ${index}`,
      score,
    }))
    .sort((a, b) => b.score - a.score);
  const bars: Bar[] = ranked.slice(0, TOP_CLASSES).map(({ index, label, score }, rank) => ({
    label,
    share: shares[index],
    text: isFloat(output.dtype) ? score.toFixed(3) : String(score),
    marked: rank === 0,
  }));
  return { caption: describe(output), saved: asJson(ranked), bars };
}

function numberView(output: Output): View {
  const values = Array.from(output.data);
  const first = values.slice(0, SHOWN_NUMBERS).map((value) => (isFloat(output.dtype) ? value.toPrecision(3) : value));
  const text = first.join(', ') + (values.length > first.length ? ', …' : '');
  return { caption: describe(output), saved: asJson({ ...output, data: values }), text };
}

export async function showOutputs(outputs: Output[], fed: Layout, job: Job) {
  const { labels } = job;
  const notes: string[] = [];
  const views = outputs.flatMap((output): (View | Promise<View>)[] => {
    if (Array.prototype.some.call(output.data, Number.isNaN)) {
      notes.push(`The output ${output.name} holds NaN. The weights may be damaged.`);
      return [numberView(output)];
    }
    const planes = asPlanes(output, fed, fed.channelsFirst);
    const count = planes?.channels ?? (isVector(output) ? scoresOf(output, labels).length : 0);
    const fits = labels.length === 0 || count === labels.length || count <= 1;
    if (!fits && outputs.length === 1)
      notes.push(`The ${labels.length} labels do not fit the model's ${count} outputs.`);
    if (planes) return pictureViews(output, planes, fed, fits ? job : { ...job, labels: [] });
    const isScores = count > 1 && (outputs.length === 1 || count === labels.length);
    return [isScores ? classView(output, labels) : numberView(output)];
  });
  return { views: await Promise.all(views), notes };
}

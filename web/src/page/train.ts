import type { Epoch } from '../messages';
import { COLOURS, EPOCHS, makeSpirals } from '../spirals';
import { call } from './calls';
import { byId, formatMs } from './elements';
import { setUpStoppable, type Report } from './tasks';

/** Of the chart, in the units of its view box. */
const PLOT = { left: 60, right: 588, top: 12, bottom: 262, highestPower: 0.3, lowestPower: -3 };

const points = makeSpirals();

function drawPoints(regions?: ImageData): void {
  const canvas = byId<HTMLCanvasElement>('regions');
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  context.reset();
  context.globalAlpha = 0.28;
  if (regions !== undefined) {
    const small = new OffscreenCanvas(regions.width, regions.height);
    small.getContext('2d')?.putImageData(regions, 0, 0);
    context.drawImage(small, 0, 0, canvas.width, canvas.height);
  }
  context.globalAlpha = 1;
  for (const {
    label,
    at: [x, y],
  } of points) {
    context.fillStyle = `rgb(${COLOURS[label]})`;
    context.beginPath();
    context.arc(((x + 1) * canvas.width) / 2, ((y + 1) * canvas.height) / 2, 4, 0, 2 * Math.PI);
    context.fill();
  }
}

function drawCurve(losses: number[]): void {
  const { left, right, top, bottom, highestPower, lowestPower } = PLOT;
  const x = (epoch: number) => left + ((right - left) * epoch) / EPOCHS;
  const y = (loss: number) =>
    top + (bottom - top) * Math.min(1, (highestPower - Math.log10(loss)) / (highestPower - lowestPower));
  const levels = [1, 0.1, 0.01, 0.001].map(
    (loss) => `<line x1="${left}" x2="${right}" y1="${y(loss)}" y2="${y(loss)}"/>
      <text x="${left - 8}" y="${y(loss) + 4}" text-anchor="end">${loss}</text>`,
  );
  const epochs = [0, 20, 40, 60].map(
    (epoch) => `<text x="${x(epoch)}" y="${bottom + 22}" text-anchor="middle">${epoch}</text>`,
  );
  byId('curve').innerHTML = `${levels.join('')}${epochs.join('')}
    <text x="${right}" y="${bottom + 22}" text-anchor="end">epoch</text><text x="${right}" y="${top + 8}" text-anchor="end">loss</text>
    <polyline points="${losses.map((loss, epoch) => `${x(epoch + 1)},${y(loss)}`).join(' ')}"/>`;
}

async function train(report: Report): Promise<void> {
  const losses: number[] = [];
  let figures = '';
  report('Starting…');
  await call('train', [points], ({ loss, stepMs, regions }: Epoch) => {
    losses.push(loss);
    figures = `${losses.length} of ${EPOCHS}: loss ${loss.toFixed(4)}, ${formatMs(stepMs)} a step`;
    report(`Epoch ${figures}`);
    drawCurve(losses);
    drawPoints(regions);
  });
  if (losses.length < EPOCHS) report(losses.length > 0 ? `Stopped after epoch ${figures}` : 'Stopped.');
}

export function setUpTrain(): void {
  drawPoints();
  drawCurve([]);
  setUpStoppable('train', 'training', train);
}

// A bar chart of best peer / weft, as SVG.
import { lead, type TimingTable } from './results';

const WIDTH = 720;
const LEFT = 170;
const RIGHT = 50;
const TOP = 56;
const BAR = 11;
const GAP = 9;
const COLOURS = ['#1f6feb', '#e8890c'];

function label(x: number, y: number, anchor: string, text: string): string {
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x.toFixed(1)}" y="${y}" text-anchor="${anchor}">${escaped}</text>`;
}

function bar(x: number, y: number, width: number, series: number): string {
  return `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="${BAR - 1}" fill="${COLOURS[series % COLOURS.length]}"/>`;
}

export function drawChart(tables: TimingTable[]): string {
  const points = tables.flatMap(({ threads, rows }) =>
    rows.map((row) => ({ threads, model: row.model, lead: lead(row.ms) })),
  );
  const models = [...new Set(points.map(({ model }) => model))];
  const threadCounts = [...new Set(points.map(({ threads }) => threads))];
  const groupHeight = BAR * threadCounts.length + GAP;
  const bottom = TOP + groupHeight * models.length;
  const limit = Math.ceil(Math.max(1, ...points.map((point) => point.lead)));
  const scale = (WIDTH - LEFT - RIGHT) / limit;

  const shapes = [label(LEFT, 20, 'start', 'Time of the best peer / time of weft. Past 1, weft is faster.')];
  threadCounts.forEach((threads, series) => {
    const x = LEFT + 100 * series;
    shapes.push(bar(x, 31, BAR, series), label(x + 16, 40, 'start', threads === 1 ? '1 thread' : `${threads} threads`));
  });
  for (let tick = 0; tick <= limit; tick++) {
    const x = LEFT + tick * scale;
    shapes.push(
      `<path d="M${x.toFixed(1)} ${TOP - 4}V${bottom}" stroke="${tick === 1 ? '#222' : '#ddd'}"/>`,
      label(x, bottom + 14, 'middle', `${tick}`),
    );
  }
  models.forEach((model, row) => shapes.push(label(LEFT - 8, TOP + (row + 0.5) * groupHeight, 'end', model)));
  for (const point of points) {
    const series = threadCounts.indexOf(point.threads);
    const y = TOP + models.indexOf(point.model) * groupHeight + series * BAR;
    shapes.push(
      bar(LEFT, y, point.lead * scale, series),
      label(LEFT + point.lead * scale + 4, y + BAR - 2, 'start', point.lead.toFixed(2)),
    );
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${bottom + 24}" font-family="sans-serif" font-size="11" fill="#222">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...shapes,
    '</svg>\n',
  ].join('\n');
}

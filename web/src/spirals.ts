// The data that the page trains on.

export const COLOURS = [
  [15, 138, 128],
  [232, 106, 62],
  [104, 92, 204],
];
export const EPOCHS = 80;
const POINTS = 384;

export type Point = { label: number; at: number[] };

export const makeSpirals = (): Point[] =>
  Array.from({ length: POINTS }, (_, i) => {
    const [label, radius] = [i % COLOURS.length, 0.06 + (0.86 * i) / POINTS];
    const angle = (2 * Math.PI * label) / COLOURS.length + 6 * radius + 0.55 * (Math.random() - 0.5);
    return { label, at: [radius * Math.cos(angle), radius * Math.sin(angle)] };
  });

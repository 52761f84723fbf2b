// Runs an upscaler on a large photo in pieces, since its layers would not fit in WebAssembly's memory otherwise.
import { isInterrupted, reply } from './current_call';
import { inputLayout, type Output, type PictureModel, type Values } from './picture_model';

export const TILE_SIDE = 256;
/** Pixels near a tile's edge lack their neighbours, so the next tile gives those. */
const MARGIN = 24;

type Pixels = Values & { data: Float32Array };
type Corner = [x: number, y: number];

/** Along one axis: where each tile starts, and the part of the photo that it gives. All tiles have one size. */
function spans(length: number): { start: number; from: number; to: number }[] {
  const side = Math.min(TILE_SIDE, length);
  const found = [];
  for (let from = 0; from < length;) {
    const start = Math.min(Math.max(from - MARGIN, 0), length - side);
    const to = start + side === length ? length : start + side - MARGIN;
    found.push({ start, from, to });
    from = to;
  }
  return found;
}

/** For a model whose one output is `scale` times as wide and high as its input. It reports the share that is done. */
export function inTiles(model: PictureModel, scale: number): PictureModel {
  const { channelsFirst } = inputLayout(model);
  const rowAxis = channelsFirst ? -2 : -3;
  const sizeOf = ({ shape }: Values) => [shape.at(rowAxis + 1), shape.at(rowAxis)] as number[];

  function blank<T extends Values>(like: T, width: number, height: number): T & Pixels {
    const shape = [...like.shape];
    shape.splice(rowAxis, 2, height, width);
    return { ...like, shape, data: new Float32Array(shape.reduce((product, size) => product * size)) };
  }

  function copy(from: Pixels, source: Corner, to: Pixels, target: Corner, [width, height]: number[]): void {
    const channels = from.shape.at(channelsFirst ? -3 : -1) as number;
    const [planes, depth] = channelsFirst ? [channels, 1] : [1, channels];
    const offset = (pixels: Pixels, [x, y]: Corner, plane: number, row: number) =>
      ((plane * sizeOf(pixels)[1] + y + row) * sizeOf(pixels)[0] + x) * depth;
    for (let plane = 0; plane < planes; plane++) {
      for (let row = 0; row < height; row++) {
        const at = offset(from, source, plane, row);
        to.data.set(from.data.subarray(at, at + width * depth), offset(to, target, plane, row));
      }
    }
  }

  async function run(input: Values): Promise<Output[]> {
    const [width, height] = sizeOf(input);
    const scaled = (x: number, y: number): Corner => [scale * x, scale * y];
    const tile = blank(input, Math.min(TILE_SIDE, width), Math.min(TILE_SIDE, height));
    let whole: (Output & Pixels) | undefined;
    for (const y of spans(height)) {
      for (const x of spans(width)) {
        if (await isInterrupted()) throw new Error('Stopped.');
        reply({ progress: (y.from + ((y.to - y.from) * x.from) / width) / height });
        copy(input as Pixels, [x.start, y.start], tile, [0, 0], sizeOf(tile));
        const [part] = await model.run(tile);
        whole ??= blank(part, ...scaled(width, height));
        const kept = scaled(x.to - x.from, y.to - y.from);
        copy(part as Output & Pixels, scaled(x.from - x.start, y.from - y.start), whole, scaled(x.from, y.from), kept);
      }
    }
    return [whole as Output];
  }
  return { ...model, run };
}

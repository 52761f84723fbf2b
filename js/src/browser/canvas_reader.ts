// WebGPU has no synchronous read, but a canvas has. So this draws a buffer's bytes as pixels, and reads those.
// Browsers that resist fingerprinting alter what a canvas gives, so each block of words comes with its hash.

const WIDTH = 1024;
const MOST_ROWS = 2048;
/** Only red, green and blue carry data, since the canvas is opaque. */
const CHANNELS = 3;
/** With its hash, a block fills a whole number of pixels, and a row a whole number of blocks. */
const BLOCK_WORDS = 47;
const PRIME = 0x9e3779b1;

const SHADER = `
struct Part { first_block: u32, bits: u32, seed: u32, words: u32 }
@group(0) @binding(0) var<storage> words: array<u32>;
@group(0) @binding(1) var<uniform> part: Part;
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(f32(i & 1u) * 4 - 1, f32(i >> 1u) * 4 - 1, 0, 1);
}
fn data_word(block: u32, i: u32) -> u32 { return words[min(block * ${BLOCK_WORDS}u + i, part.words - 1u)]; }
fn word_at(position: u32) -> u32 {
  let block = part.first_block + position / ${BLOCK_WORDS + 1}u;
  let place = position % ${BLOCK_WORDS + 1}u;
  if (place < ${BLOCK_WORDS}u) { return data_word(block, place); }
  var hash = part.seed + block;
  for (var i = 0u; i < ${BLOCK_WORDS}u; i++) {
    hash = (hash ^ data_word(block, i)) * ${PRIME}u;
    hash ^= hash >> 15u;
  }
  return hash;
}
fn channel(i: u32) -> f32 {
  let spare = 8u - part.bits;
  let digit = (word_at(i * part.bits / 32u) >> (i * part.bits % 32u)) & (255u >> spare);
  return f32((digit << spare) + ((1u << spare) >> 1u)) / 255;
}
@fragment fn colour(@builtin(position) at: vec4f) -> @location(0) vec4f {
  let i = (u32(at.y) * ${WIDTH}u + u32(at.x)) * ${CHANNELS}u;
  return vec4f(channel(i), channel(i + 1u), channel(i + 2u), 1);
}`;

/** Fills `words` from block `first` on. False if a hash is wrong. */
function decode(pixels: Uint8ClampedArray, bits: number, seed: number, first: number, words: Int32Array): boolean {
  let at = 0;
  const nextWord = () => {
    let word = 0;
    for (let shift = 0; shift < 32; shift += bits) {
      word |= (pixels[at++] >> (8 - bits)) << shift;
      if (at % 4 === CHANNELS) at++;
    }
    return word;
  };
  for (let block = first; at < pixels.length && block * BLOCK_WORDS < words.length; block++) {
    let hash = seed + block;
    for (let i = block * BLOCK_WORDS; i < (block + 1) * BLOCK_WORDS; i++) {
      const word = nextWord();
      if (i < words.length) words[i] = word;
      hash = Math.imul(hash ^ word, PRIME);
      hash ^= hash >>> 15;
    }
    if (nextWord() !== hash) return false;
  }
  return true;
}

export class CanvasReader {
  private readonly source = new OffscreenCanvas(WIDTH, 1).getContext('webgpu') as GPUCanvasContext;
  private readonly copy = new OffscreenCanvas(WIDTH, 1).getContext('2d', {
    willReadFrequently: true,
  }) as OffscreenCanvasRenderingContext2D;
  private readonly pipeline: GPURenderPipeline;
  private readonly part: GPUBuffer;
  /** Data bits in each channel. With four, the low bits are set to mid-range, so that noise cannot reach the data. */
  private bits: 8 | 4 = 8;
  /** The hash's seed. It changes with each picture, so that a stale picture fails the check. */
  private seed = 0;

  constructor(private readonly device: GPUDevice) {
    const format = navigator.gpu.getPreferredCanvasFormat();
    const module = device.createShaderModule({ code: SHADER });
    this.source.configure({ device, format, alphaMode: 'opaque' });
    this.pipeline = device.createRenderPipeline({
      layout: 'auto',
      vertex: { module },
      fragment: { module, targets: [{ format }] },
    });
    this.part = device.createBuffer({ size: 16, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
  }

  read(buffer: GPUBuffer, size: number): Uint8Array {
    const words = new Int32Array(size / 4);
    while (!this.readInto(buffer, words)) {
      if (this.bits === 4) {
        throw new Error(
          'A synchronous read from WebGPU goes through a canvas, which did not give back what was drawn. ' +
            'The WebGPU device is lost, or the browser alters canvases against fingerprinting. ' +
            'Asynchronous calls, such as `await tensor.data()` and `executeAsync`, need no canvas.',
        );
      }
      this.bits = 4;
    }
    return new Uint8Array(words.buffer);
  }

  private readInto(buffer: GPUBuffer, words: Int32Array): boolean {
    const { bits } = this;
    const blocks = Math.ceil(words.length / BLOCK_WORDS);
    const blocksInRow = (WIDTH * CHANNELS * bits) / 32 / (BLOCK_WORDS + 1);
    for (let first = 0; first < blocks; first += MOST_ROWS * blocksInRow) {
      const seed = (this.seed = (this.seed + PRIME) | 0);
      this.device.queue.writeBuffer(this.part, 0, Uint32Array.of(first, bits, seed, words.length));
      const pixels = this.draw(buffer, Math.min(MOST_ROWS, Math.ceil((blocks - first) / blocksInRow)));
      if (!decode(pixels, bits, seed, first, words)) return false;
    }
    return true;
  }

  private draw(buffer: GPUBuffer, rows: number): Uint8ClampedArray {
    const { device, source, copy, pipeline, part } = this;
    source.canvas.height = copy.canvas.height = rows;
    const encoder = device.createCommandEncoder();
    const view = source.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store' }] });
    pass.setPipeline(pipeline);
    const entries = [buffer, part].map((each, binding) => ({ binding, resource: { buffer: each } }));
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.draw(3);
    pass.end();
    device.queue.submit([encoder.finish()]);
    copy.drawImage(source.canvas, 0, 0);
    return copy.getImageData(0, 0, WIDTH, rows).data;
  }
}

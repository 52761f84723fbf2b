// Draws between the engine's textures and the page's: its own textures, pictures and canvases.
import type { DataType } from '@tensorflow/tfjs-core';
import type { WebGlDevice } from './device';

const HEAD = `#version 300 es
precision highp float;
precision highp int;
uniform uvec4 numbers[3];`;

/** How a word stands for a number. */
const FLOAT = 0;
const INTEGER = 1;
const BYTE = 2;

const IMPORT = `${HEAD}
uniform highp sampler2D textures[1];
out uvec4 target;
uint word_at(uint i) {
  uint size = numbers[0].y, channels = numbers[0].z, kind = numbers[0].w, width = numbers[2].x, height = numbers[2].y;
  uint pixel = i / channels, row = pixel / width;
  if (i >= size || row >= height) return 0u;
  float value = texelFetch(textures[0], ivec2(pixel - row * width, row), 0)[numbers[1][i - pixel * channels]];
  return kind == ${FLOAT}u ? floatBitsToUint(value) : uint(int(round(kind == ${BYTE}u ? value * 255.0 : value)));
}
void main() {
  uint i = (uint(gl_FragCoord.y) * numbers[0].x + uint(gl_FragCoord.x)) * 4u;
  target = uvec4(word_at(i), word_at(i + 1u), word_at(i + 2u), word_at(i + 3u));
}`;

// A canvas counts its rows from the bottom.
const EXPORT = `${HEAD}
uniform highp usampler2DArray textures[1];
out vec4 target;
void main() {
  uint width = numbers[0].x, size = numbers[0].y, kind = numbers[0].z;
  uint row = kind == ${BYTE}u ? numbers[1].y - 1u - uint(gl_FragCoord.y) : uint(gl_FragCoord.y);
  uint at = row * numbers[1].x + uint(gl_FragCoord.x);
  uvec4 words = texelFetch(textures[0], ivec3(at % width, at / width, 0), 0);
  words *= uvec4(lessThan(at * 4u + uvec4(0, 1, 2, 3), uvec4(size)));
  target = kind == ${FLOAT}u ? uintBitsToFloat(words) : vec4(ivec4(words)) / (kind == ${BYTE}u ? 255.0 : 1.0);
}`;

export interface SourceTexture {
  texture: WebGLTexture;
  width: number;
  height: number;
  /** The channels of a texel that hold elements, in their order. */
  channels: number[];
}

const kindOf = (dtype: DataType) => (dtype === 'float32' ? FLOAT : INTEGER);

function drawImport(
  device: WebGlDevice,
  source: SourceTexture,
  buffer: number,
  size: number,
  kind: number,
): () => void {
  const context = device.contextOf(buffer);
  const { gl, textures } = context;
  const shader = device.shader(IMPORT);
  return () => {
    const { width, height } = textures.rowsFor(buffer, size);
    const numbers = new Uint32Array(12);
    numbers.set([width, size, source.channels.length, kind, ...source.channels]);
    numbers.set([source.width, source.height], 8);
    // With its own filters, a texture may count as incomplete, and read as black.
    const sampler = gl.createSampler();
    gl.samplerParameteri(sampler, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.samplerParameteri(sampler, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    gl.bindSampler(0, sampler);
    gl.activeTexture(gl.TEXTURE0);
    gl.bindTexture(gl.TEXTURE_2D, source.texture);
    textures.bindTargets([buffer, 0]);
    context.draw(shader, numbers, width, height);
    gl.deleteSampler(sampler);
  };
}

/** Takes the values that the texture has now. */
export function importTexture(
  device: WebGlDevice,
  source: SourceTexture,
  buffer: number,
  size: number,
  dtype: DataType,
): void {
  const context = device.contextOf(buffer);
  const { gl } = context;
  const draw = drawImport(device, source, buffer, size, kindOf(dtype));
  let errors: number[] = [];
  context.now(() => {
    // Errors that the page has left in the context are cleared, so that only this draw's count.
    context.takeErrors();
    draw();
    errors = context.takeErrors();
  });
  if (errors.includes(gl.INVALID_OPERATION))
    throw new Error('The texture of a tensor must be 2D, and hold floats or bytes.');
}

/** `picture` has this size, which a texture can have. */
export function importPicture(
  device: WebGlDevice,
  picture: TexImageSource | Uint8Array | Uint8ClampedArray,
  [height, width, channels]: number[],
  buffer: number,
): void {
  const context = device.contextOf(buffer);
  const { gl } = context;
  const texture = gl.createTexture();
  try {
    // The upload is not queued, since a video would move on. A picture from another origin throws here.
    context.claimState();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, picture as TexImageSource);
    const source = { texture, width, height, channels: [0, 1, 2, 3].slice(0, channels) };
    context.enqueue(drawImport(device, source, buffer, height * width * channels, BYTE), [device.shader(IMPORT)]);
  } finally {
    context.enqueue(() => gl.deleteTexture(texture));
  }
}

function drawExport(device: WebGlDevice, buffer: number, size: number, kind: number, [rows, columns]: number[]): void {
  const context = device.contextOf(buffer);
  context.textures.bindInput(0, buffer);
  const numbers = Uint32Array.of(context.textures.get(buffer).width, size, kind, 0, columns, rows, 0, 0);
  context.draw(device.shader(EXPORT), numbers, columns, rows);
}

/** An RGBA32F texture with four elements to a texel, row by row, and then zeros. */
export function exportTexture(
  device: WebGlDevice,
  { buffer, size, dtype }: { buffer: number | undefined; size: number; dtype: DataType },
  [rows, columns]: number[],
): WebGLTexture {
  const { context } = device;
  const { gl } = context;
  const texture = gl.createTexture();
  context.now(() => {
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA32F, columns, rows);
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER])
      gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
    for (const wrap of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, wrap, gl.CLAMP_TO_EDGE);
    if (buffer === undefined) return;
    const framebuffer = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    drawExport(device, buffer, size, kindOf(dtype), [rows, columns]);
    gl.deleteFramebuffer(framebuffer);
  });
  if (buffer !== undefined) device.contextOf(buffer);
  return texture;
}

/** Draws RGBA values on the context's own canvas. False if that cannot be so large. */
export function showPicture(device: WebGlDevice, buffer: number, height: number, width: number): boolean {
  const context = device.contextOf(buffer);
  const { gl } = context;
  if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
  if (gl.drawingBufferWidth !== width || gl.drawingBufferHeight !== height) return false;
  context.now(() => {
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    drawExport(device, buffer, 4 * height * width, BYTE, [height, width]);
  });
  device.contextOf(buffer);
  return true;
}

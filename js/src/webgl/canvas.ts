// Opens a WebGL 2 context, if the device gives the numbers that the other back ends do.
import { Textures } from './textures';

/** Larger textures hold more bytes than the engine counts. */
const LARGEST_TEXTURE = 8192;
const MOST_TEXTURE_UNITS = 16;

export interface WebGlDeviceInfo {
  adapter: string;
  textureSize: number;
  textureUnits: number;
  targets: 4 | 8;
}

export function openContext(failIfMajorPerformanceCaveat = false): WebGL2RenderingContext {
  const canvas = typeof document === 'undefined' ? new OffscreenCanvas(1, 1) : document.createElement('canvas');
  const gl = canvas.getContext('webgl2', {
    antialias: false,
    depth: false,
    premultipliedAlpha: false,
    powerPreference: 'high-performance',
    failIfMajorPerformanceCaveat,
  }) as WebGL2RenderingContext | null;
  if (gl === null) throw new Error('The browser gives no WebGL 2 context.');
  const floats = gl.getShaderPrecisionFormat(gl.FRAGMENT_SHADER, gl.HIGH_FLOAT);
  if (gl.getExtension('EXT_color_buffer_float') === null || (floats?.precision ?? 0) < 23) {
    closeContext(gl);
    throw new Error('This WebGL device cannot render float32.');
  }
  return gl;
}

/** Frees its memory now. A page may have only a few contexts. */
export function closeContext(gl: WebGL2RenderingContext): void {
  gl.getExtension('WEBGL_lose_context')?.loseContext();
}

/** Every device has four render targets. A phone may report eight, and yet lack the tile memory for them. */
function hasEightTargets(gl: WebGL2RenderingContext): boolean {
  if (gl.getParameter(gl.MAX_DRAW_BUFFERS) < 8) return false;
  const textures = new Textures(gl);
  textures.create(1, 2, 2, 8);
  textures.bindTargets(Array.from({ length: 8 }, (_, layer) => [1, layer]).flat());
  const isComplete = gl.checkFramebufferStatus(gl.FRAMEBUFFER) === gl.FRAMEBUFFER_COMPLETE;
  textures.destroy(1);
  return isComplete;
}

export function deviceInfoOf(gl: WebGL2RenderingContext): WebGlDeviceInfo {
  // Firefox names the GPU here, and warns of the extension that the others need for it.
  const renderer: string = gl.getParameter(gl.RENDERER);
  const unmasked = renderer.startsWith('WebKit') ? gl.getExtension('WEBGL_debug_renderer_info') : null;
  return {
    adapter: unmasked === null ? renderer : gl.getParameter(unmasked.UNMASKED_RENDERER_WEBGL),
    textureSize: Math.min(2 ** Math.floor(Math.log2(gl.getParameter(gl.MAX_TEXTURE_SIZE))), LARGEST_TEXTURE),
    textureUnits: Math.min(gl.getParameter(gl.MAX_TEXTURE_IMAGE_UNITS), MOST_TEXTURE_UNITS),
    targets: hasEightTargets(gl) ? 8 : 4,
  };
}

// The buffers of src/backend/webgl/device.h, and the framebuffers that draw into them.

export interface Texture {
  object: WebGLTexture;
  width: number;
  /** The keys of the framebuffers that it is part of. */
  framebuffers: string[];
}

const WORDS_IN_A_TEXEL = 4;
/** Values take turns among textures, so the sets that are drawn together need not repeat. */
const MOST_FRAMEBUFFERS = 2048;

export class Textures {
  /** Whether something has been made that the device may have had no memory for. */
  isUnchecked = false;
  private readonly byId = new Map<number, Texture>();
  private readonly framebuffers = new Map<string, WebGLFramebuffer>();

  constructor(private readonly gl: WebGL2RenderingContext) {}

  has(id: number): boolean {
    return this.byId.has(id);
  }

  get(id: number): Texture {
    const texture = this.byId.get(id);
    if (texture === undefined) throw new Error('a texture is from an earlier context');
    return texture;
  }

  /** The rows that this many words take, and room for them. */
  rowsFor(id: number, words: number): { width: number; height: number; length: number } {
    const { width } = this.get(id);
    const height = Math.ceil(words / WORDS_IN_A_TEXEL / width);
    return { width, height, length: width * height * WORDS_IN_A_TEXEL };
  }

  create(id: number, width: number, height: number, layers: number): void {
    const { gl } = this;
    const object = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D_ARRAY, object);
    gl.texStorage3D(gl.TEXTURE_2D_ARRAY, 1, gl.RGBA32UI, width, height, layers);
    gl.texParameteri(gl.TEXTURE_2D_ARRAY, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D_ARRAY, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    this.byId.set(id, { object, width, framebuffers: [] });
    this.isUnchecked = true;
  }

  destroy(id: number): void {
    const texture = this.byId.get(id);
    if (texture === undefined) return;
    for (const key of texture.framebuffers) this.dropFramebuffer(key);
    this.gl.deleteTexture(texture.object);
    this.byId.delete(id);
  }

  /** `words` fill whole rows. */
  write(id: number, words: Uint32Array): void {
    const { gl } = this;
    const { width, height } = this.rowsFor(id, words.length);
    gl.bindTexture(gl.TEXTURE_2D_ARRAY, this.get(id).object);
    gl.texSubImage3D(gl.TEXTURE_2D_ARRAY, 0, 0, 0, 0, width, height, 1, gl.RGBA_INTEGER, gl.UNSIGNED_INT, words);
  }

  bindInput(unit: number, id: number): void {
    this.gl.activeTexture(this.gl.TEXTURE0 + unit);
    this.gl.bindTexture(this.gl.TEXTURE_2D_ARRAY, id === 0 ? null : this.get(id).object);
  }

  /** `targets` has a texture and a layer for each. */
  bindTargets(targets: Uint32Array | number[]): void {
    const { gl, framebuffers } = this;
    const key = targets.join();
    const known = framebuffers.get(key);
    if (known !== undefined) return gl.bindFramebuffer(gl.FRAMEBUFFER, known);
    if (framebuffers.size >= MOST_FRAMEBUFFERS) {
      for (const old of framebuffers.keys()) this.dropFramebuffer(old);
      for (const texture of this.byId.values()) texture.framebuffers = [];
    }
    const framebuffer = gl.createFramebuffer();
    framebuffers.set(key, framebuffer);
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    const attachments = Array.from({ length: targets.length / 2 }, (_, i) => gl.COLOR_ATTACHMENT0 + i);
    attachments.forEach((attachment, i) => {
      const texture = this.get(targets[2 * i]);
      gl.framebufferTextureLayer(gl.FRAMEBUFFER, attachment, texture.object, 0, targets[2 * i + 1]);
      texture.framebuffers.push(key);
    });
    gl.drawBuffers(attachments);
    this.isUnchecked = true;
  }

  private dropFramebuffer(key: string): void {
    this.gl.deleteFramebuffer(this.framebuffers.get(key) ?? null);
    this.framebuffers.delete(key);
  }
}

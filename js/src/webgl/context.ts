import { closeContext, type WebGlDeviceInfo } from './canvas';
import { Compiler, type Shader } from './shaders';
import { Textures } from './textures';

interface QueuedWork {
  run(): void;
  shaders: Shader[];
}

/** WebGL reports progress only between tasks. A timer that a message starts is not slowed down as a nested one is. */
function pause(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      setTimeout(resolve, 1);
    };
    port2.postMessage(undefined);
  });
}

/** Runs commands on one WebGL context, in order. They wait in a queue while their shaders compile. */
export class Context {
  readonly textures: Textures;
  readonly compiler: Compiler;
  /** Whether the page has the context too, and so may have changed its state or left errors in it. */
  isShared = false;
  private readonly queue: QueuedWork[] = [];
  private readonly vertices: WebGLVertexArrayObject;
  private cause: string | undefined;
  private hasState = false;

  constructor(
    readonly gl: WebGL2RenderingContext,
    private readonly info: WebGlDeviceInfo,
  ) {
    this.textures = new Textures(gl);
    this.compiler = new Compiler(gl, info.textureUnits);
    this.vertices = gl.createVertexArray();
  }

  /** Results may be wrong after any error, so the first one ends the context's use. */
  get failure(): string | undefined {
    return this.gl.isContextLost() ? (this.cause ??= 'the browser took it back') : this.cause;
  }

  /** Runs `work` at once, ahead of the queue. An exception becomes the context's failure. */
  guard(work: () => void): void {
    try {
      if (this.failure === undefined) work();
    } catch (error) {
      this.fail((error as Error).message);
    }
  }

  enqueue(run: () => void, shaders: Shader[] = []): void {
    if (this.queue.push({ run: () => this.withState(run), shaders }) === 1) this.advance();
  }

  /** Runs all that waits, without waiting for its shaders, and then `work`. */
  now(work: () => void): void {
    for (const { run } of this.queue.splice(0)) run();
    this.withState(work);
  }

  /** The bindings must have been made. */
  draw(shader: Shader, numbers: Uint32Array, width: number, height: number): void {
    const { gl } = this;
    this.compiler.use(shader, numbers);
    gl.viewport(0, 0, width, height);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  /** Undefined if the context has failed. */
  readSync(texture: number, size: number): Uint8Array | undefined {
    let words = new Uint32Array();
    this.now(() => {
      const { width, height, length } = this.textures.rowsFor(texture, size / 4);
      this.textures.bindTargets([texture, 0]);
      words = new Uint32Array(length);
      this.gl.readPixels(0, 0, width, height, this.gl.RGBA_INTEGER, this.gl.UNSIGNED_INT, words);
    });
    return this.isSound() ? new Uint8Array(words.buffer, 0, size) : undefined;
  }

  /** Like `readSync`, but waits on a fence, so that the page goes on meanwhile. */
  async read(texture: number, size: number): Promise<Uint8Array | undefined> {
    const { gl } = this;
    const staging = gl.createBuffer();
    let fence: WebGLSync | null = null;
    const copy = () => {
      const { width, height, length } = this.textures.rowsFor(texture, size / 4);
      this.textures.bindTargets([texture, 0]);
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, staging);
      gl.bufferData(gl.PIXEL_PACK_BUFFER, 4 * length, gl.STREAM_READ);
      gl.readPixels(0, 0, width, height, gl.RGBA_INTEGER, gl.UNSIGNED_INT, 0);
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
      fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
      gl.flush();
    };
    this.enqueue(copy);
    const isDone = () => fence !== null && gl.clientWaitSync(fence, 0, 0) !== gl.TIMEOUT_EXPIRED;
    while (this.failure === undefined && !isDone()) await pause();
    const bytes = new Uint8Array(size);
    this.guard(() => {
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, staging);
      gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, bytes);
      gl.deleteBuffer(staging);
      gl.deleteSync(fence);
    });
    this.textures.isUnchecked ||= size > 2 ** 20;
    return this.isSound() ? bytes : undefined;
  }

  /** Sets all of the state that a transfer or a draw depends on. */
  claimState(): void {
    if (this.hasState && !this.isShared) return;
    const { gl } = this;
    this.hasState = true;
    const { BLEND, CULL_FACE, DEPTH_TEST, DITHER, RASTERIZER_DISCARD, SCISSOR_TEST, STENCIL_TEST } = gl;
    for (const stage of [BLEND, CULL_FACE, DEPTH_TEST, DITHER, RASTERIZER_DISCARD, SCISSOR_TEST, STENCIL_TEST]) {
      gl.disable(stage);
    }
    for (const setting of [
      ...[gl.UNPACK_FLIP_Y_WEBGL, gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, gl.UNPACK_ROW_LENGTH, gl.UNPACK_IMAGE_HEIGHT],
      ...[gl.UNPACK_SKIP_PIXELS, gl.UNPACK_SKIP_ROWS, gl.UNPACK_SKIP_IMAGES],
      ...[gl.PACK_ROW_LENGTH, gl.PACK_SKIP_PIXELS, gl.PACK_SKIP_ROWS],
    ]) {
      gl.pixelStorei(setting, 0);
    }
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 4);
    gl.colorMask(true, true, true, true);
    gl.bindVertexArray(this.vertices);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
    gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
    for (let unit = 0; unit < this.info.textureUnits; unit++) gl.bindSampler(unit, null);
  }

  /** Fails on weft's own errors, and gives those that the page may have caused. It blocks on the GPU's process. */
  takeErrors(): number[] {
    const { gl } = this;
    const errors = [];
    // Commands that are still queued may yet allocate, and so need another check.
    this.textures.isUnchecked = this.queue.length > 0;
    for (let error = gl.getError(); error !== gl.NO_ERROR && this.failure === undefined; error = gl.getError()) {
      if (error === gl.OUT_OF_MEMORY) this.fail('the GPU is out of memory');
      else if (this.isShared) errors.push(error);
      else this.fail(`WebGL reports error 0x${error.toString(16)}`);
    }
    return errors;
  }

  private isSound(): boolean {
    if (this.textures.isUnchecked) this.takeErrors();
    return this.failure === undefined;
  }

  private fail(cause: string): void {
    this.cause = this.failure ?? cause;
    closeContext(this.gl);
  }

  private advance(): void {
    const isReady = (shader: Shader) => this.compiler.isReady(shader);
    while (this.queue[0]?.shaders.every(isReady)) this.queue.shift()?.run();
    if (this.queue.length > 0) void pause().then(() => this.advance());
  }

  private withState(work: () => void): void {
    const { gl } = this;
    this.guard(() => {
      this.claimState();
      work();
      if (this.isShared) gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    });
  }
}

// The other side of src/backend/webgl/device.h.
import type { Exports } from '../wasm/exports';
import type { GpuHost } from '../wasm/gpu_host';
import type { Heap } from '../wasm/heap';
import type { HostFunctions } from '../wasm/host';
import { deviceInfoOf, openContext, type WebGlDeviceInfo } from './canvas';
import { Context } from './context';
import type { Shader } from './shaders';

interface Draw {
  shader: Shader;
  width: number;
  height: number;
  targets: Uint32Array;
  inputs: Uint32Array;
  numbers: Uint32Array;
}

/** It outlives a lost context: the next one compiles the same shaders, and the engine uploads what it still has. */
export class WebGlDevice implements GpuHost {
  readonly counts = { submissions: 0, dispatches: 0 };
  readonly info: WebGlDeviceInfo;
  private current: Context;
  private readonly sources = new Map<number, string>();
  private readonly compiled = new Map<string, Shader>();
  private lastFailure = '';
  private mayReopen = true;

  constructor() {
    const gl = openContext();
    this.info = deviceInfoOf(gl);
    this.current = new Context(gl, this.info);
  }

  /** A new one after a failure, if the browser gives one. */
  get context(): Context {
    const { failure } = this.current;
    if (failure !== undefined && this.mayReopen) {
      this.lastFailure = failure;
      try {
        this.current = new Context(openContext(), this.info);
        this.compiled.clear();
      } catch (error) {
        // Opening a context is tried again after the next failed read, and not for each command.
        this.mayReopen = false;
        this.lastFailure += `. ${(error as Error).message} The back end 'weft' can take over`;
      }
    }
    return this.current;
  }

  attach(exports: Exports): void {
    const { textureSize, textureUnits, targets } = this.info;
    exports.weft_attach_webgl?.(textureSize, textureUnits, targets);
  }

  functions(heap: Heap): HostFunctions {
    return {
      createBuffer: (id, width, height, layers) => {
        const { context } = this;
        context.guard(() => context.textures.create(id, width, height, layers));
      },
      destroyBuffer: (id) => {
        const { current } = this;
        current.enqueue(() => current.textures.destroy(id));
      },
      isBufferLost: (id) => !this.holds(id),
      writeBuffer: (id, data, size) => this.write(id, heap.bytes(data, size)),
      createShader: (id, source, size) => {
        this.sources.set(id, heap.text(source, size));
        this.context.guard(() => this.shader(this.sources.get(id) as string));
      },
      destroyShader: (id) => this.destroyShader(id),
      draw: (words, count) => this.context.guard(() => this.submit(heap.copyWords(words, count))),
    };
  }

  async read(buffer: number, size: number): Promise<Uint8Array> {
    return (this.holds(buffer) ? await this.current.read(buffer, size) : undefined) ?? this.throwLost();
  }

  readSync(buffer: number, size: number): Uint8Array {
    return (this.holds(buffer) ? this.current.readSync(buffer, size) : undefined) ?? this.throwLost();
  }

  /** Gives the context that has the buffer. */
  contextOf(buffer: number): Context {
    return this.holds(buffer) ? this.current : this.throwLost();
  }

  shader(source: string): Shader {
    const shader = this.compiled.get(source) ?? this.current.compiler.start(source);
    this.compiled.set(source, shader);
    return shader;
  }

  private holds(buffer: number): boolean {
    const { context } = this;
    return context.failure === undefined && context.textures.has(buffer);
  }

  private throwLost(): never {
    void this.context;
    this.mayReopen = true;
    throw new Error(
      `The WebGL context was lost, and with it the tensors that only it had. Compute them again. The cause: ${this.lastFailure}.`,
    );
  }

  private write(id: number, bytes: Uint8Array): void {
    if (!this.holds(id)) return;
    const { current } = this;
    current.guard(() => {
      const words = new Uint32Array(current.textures.rowsFor(id, bytes.length / 4).length);
      new Uint8Array(words.buffer).set(bytes);
      current.enqueue(() => current.textures.write(id, words));
    });
  }

  private destroyShader(id: number): void {
    const { current } = this;
    const source = this.sources.get(id) as string;
    const shader = this.compiled.get(source);
    this.sources.delete(id);
    this.compiled.delete(source);
    if (shader !== undefined) current.enqueue(() => current.compiler.destroy(shader));
  }

  private submit(words: Uint32Array): void {
    const { current } = this;
    const draws: Draw[] = [];
    for (let at = 0; at < words.length;) {
      const list = () => words.subarray(at + 1, (at += words[at] + 1));
      const [id, width, height] = [words[at++], words[at++], words[at++]];
      const shader = this.shader(this.sources.get(id) as string);
      draws.push({ shader, width, height, targets: list(), inputs: list(), numbers: list() });
    }
    this.counts.submissions++;
    this.counts.dispatches += draws.length;
    const run = () => {
      for (const { shader, width, height, targets, inputs, numbers } of draws) {
        current.textures.bindTargets(targets);
        inputs.forEach((id, unit) => current.textures.bindInput(unit, id));
        current.draw(shader, numbers, width, height);
      }
      current.gl.flush();
    };
    current.enqueue(
      run,
      draws.map(({ shader }) => shader),
    );
  }
}

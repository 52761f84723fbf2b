import type { Command, WebGpuDeviceInfo, DispatchCommand, LocalDevice } from './device';
import { Pipelines } from './pipelines';
import { DispatchList } from './dispatch_list';

/** The engine counts bytes in 32 bits, and rounds sizes up. */
const LARGEST_BUFFER = 2 ** 30;
const LARGEST_KEPT_STAGING = 2 ** 24;

type Queued = Exclude<Command, DispatchCommand> | { kind: 'call'; call: () => void };

export async function requestAdapter(gpu: GPU): Promise<GPUAdapter | null> {
  const powerPreference = 'high-performance';
  // Compatibility mode is for GPUs that have only OpenGL ES or Direct3D 11. Every shader keeps to its rules.
  return (
    (await gpu.requestAdapter({ powerPreference })) ??
    (await gpu.requestAdapter({ powerPreference, featureLevel: 'compatibility' }))
  );
}

/** Runs the engine's commands on a GPUDevice, in order. They wait in a queue while a plan's shaders compile. */
export class Executor implements WebGpuDeviceInfo, LocalDevice {
  readonly limits: WebGpuDeviceInfo['limits'];
  private readonly buffers = new Map<number, GPUBuffer>();
  private readonly dispatchLists = new Map<number, DispatchList>();
  private readonly pipelines: Pipelines;
  private readonly spareStaging = new Map<number, GPUBuffer[]>();
  private readonly queue: Queued[] = [];
  private encoder: GPUCommandEncoder | undefined;
  private failure: string | undefined;
  private reads = 0;

  static async open(gpu: GPU): Promise<Executor> {
    const adapter = await requestAdapter(gpu);
    if (adapter === null) throw new Error('WebGPU has no adapter here.');
    const { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage } = adapter.limits;
    const requiredLimits = { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage };
    const { vendor, architecture, description } = adapter.info;
    const requiredFeatures: GPUFeatureName[] = adapter.features.has('shader-f16') ? ['shader-f16'] : [];
    return new Executor(
      await adapter.requestDevice({ requiredLimits, requiredFeatures }),
      description || `${vendor} ${architecture}`,
    );
  }

  private constructor(
    readonly device: GPUDevice,
    readonly adapter: string,
  ) {
    const { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage } = device.limits;
    this.limits = {
      bufferBytes: Math.min(maxBufferSize, maxStorageBufferBindingSize, LARGEST_BUFFER),
      storageBuffers: maxStorageBuffersPerShaderStage,
      float16: device.features.has('shader-f16'),
    };
    const fail = (reason: string) => void (this.failure ??= reason);
    this.pipelines = new Pipelines(device, fail);
    device.addEventListener('uncapturederror', ({ error }) => fail(error.message));
    void device.lost.then(({ message }) => fail(message));
  }

  send(command: Command): void {
    if (command.kind === 'run') this.guard(() => this.dispatchLists.get(command.program)?.prepare(this.reads));
    if (command.kind !== 'addDispatch') return this.enqueue(command);
    const list =
      this.dispatchLists.get(command.program) ?? new DispatchList(this.device, this.pipelines, (id) => this.buffer(id));
    this.dispatchLists.set(command.program, list);
    list.add(command);
  }

  async read(buffer: number, size: number): Promise<Uint8Array<ArrayBuffer>> {
    this.reads++;
    const capacity = size > LARGEST_KEPT_STAGING ? size : 2 ** Math.ceil(Math.log2(size));
    const spares = this.spareStaging.get(capacity) ?? [];
    if (size <= LARGEST_KEPT_STAGING) this.spareStaging.set(capacity, spares);
    const staging =
      spares.pop() ??
      this.device.createBuffer({ size: capacity, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    const copy = () => {
      this.commands().copyBufferToBuffer(this.buffer(buffer), 0, staging, 0, size);
      this.submit();
    };
    await new Promise<void>((resolve) => this.enqueue({ kind: 'call', call: () => resolve(this.guard(copy)) }));
    await staging.mapAsync(GPUMapMode.READ, 0, size).catch((error: Error) => (this.failure ??= error.message));
    this.throwIfFailed();
    const bytes = new Uint8Array(staging.getMappedRange(0, size).slice(0));
    staging.unmap();
    if (size > LARGEST_KEPT_STAGING) staging.destroy();
    else spares.push(staging);
    return bytes;
  }

  /** Waits until all commands have run and no shader is compiling. */
  async idle(): Promise<void> {
    await new Promise<void>((call) => this.enqueue({ kind: 'call', call }));
    await Promise.all([this.pipelines.settled(), this.device.queue.onSubmittedWorkDone()]);
  }

  /** Submits all that waits, without waiting for its shaders, and gives a buffer. */
  bufferNow(buffer: number): GPUBuffer {
    this.reads++;
    for (const command of this.queue.splice(0)) this.execute(command);
    this.submit();
    this.throwIfFailed();
    return this.buffer(buffer);
  }

  copyNow(from: number | GPUBuffer, to: number | GPUBuffer, size: number): void {
    const [source, target] = [from, to].map((buffer) => (typeof buffer === 'number' ? this.bufferNow(buffer) : buffer));
    this.commands().copyBufferToBuffer(source, 0, target, 0, size);
    this.submit();
  }

  /** Results may be wrong after any error, so the first one ends the device's use. */
  private throwIfFailed(): void {
    if (this.failure === undefined) return;
    throw new Error(
      `The WebGPU device is lost, and with it the tensors that it computed. The back end 'weft' can take over. The cause: ${this.failure}`,
    );
  }

  private buffer(id: number): GPUBuffer {
    return this.buffers.get(id) as GPUBuffer;
  }

  private enqueue(command: Queued): void {
    if (this.queue.push(command) === 1) this.advance();
  }

  private advance(): void {
    let done = 0;
    for (const command of this.queue) {
      const pending =
        command.kind === 'run' && this.failure === undefined && this.dispatchLists.get(command.program)?.pending();
      if (pending) {
        void pending.then(() => this.advance());
        break;
      }
      this.execute(command);
      done++;
    }
    this.queue.splice(0, done);
  }

  private execute(command: Queued): void {
    if (command.kind === 'call') return command.call();
    if (command.kind === 'destroyProgram') {
      this.dispatchLists.get(command.program)?.destroy();
      return void this.dispatchLists.delete(command.program);
    }
    this.guard(() => {
      switch (command.kind) {
        case 'createBuffer': {
          const { STORAGE, UNIFORM, COPY_SRC, COPY_DST } = GPUBufferUsage;
          const usage = STORAGE | UNIFORM | COPY_SRC | COPY_DST;
          return void this.buffers.set(command.buffer, this.device.createBuffer({ size: command.size, usage }));
        }
        case 'destroyBuffer':
          this.submit();
          this.buffer(command.buffer).destroy();
          return void this.buffers.delete(command.buffer);
        case 'write':
          return this.device.queue.writeBuffer(this.buffer(command.buffer), 0, command.data);
        case 'copy':
          return this.commands().copyBufferToBuffer(
            this.buffer(command.from),
            0,
            this.buffer(command.to),
            command.offset,
            command.size,
          );
        case 'run':
          this.dispatchLists.get(command.program)?.encode(this.commands(), command);
          return this.submit();
      }
    });
  }

  private guard(work: () => void): void {
    try {
      if (this.failure === undefined) work();
    } catch (error) {
      this.failure = (error as Error).message;
    }
  }

  private commands(): GPUCommandEncoder {
    return (this.encoder ??= this.device.createCommandEncoder());
  }

  private submit(): void {
    if (this.encoder !== undefined) this.device.queue.submit([this.encoder.finish()]);
    this.encoder = undefined;
  }
}

import type { DispatchCommand, RunCommand } from './device';

/** Compiled shaders that are kept although no program uses them. */
const MOST_PIPELINES = 2048;
/** A training step's weights take turns among a few buffers. */
const BIND_GROUPS_PER_DISPATCH = 6;

/** A shader, which compiles in the background unless something cannot wait for it. */
class Pipeline {
  /** Never rejects. */
  readonly settled: Promise<void>;
  private readonly descriptor: GPUComputePipelineDescriptor;
  private compiled: GPUComputePipeline | undefined;

  constructor(
    private readonly device: GPUDevice,
    code: string,
    onError: (reason: string) => void,
  ) {
    const module = device.createShaderModule({ code });
    this.descriptor = { layout: 'auto', compute: { module, entryPoint: 'main' } };
    this.settled = device.createComputePipelineAsync(this.descriptor).then(
      (pipeline) => void (this.compiled ??= pipeline),
      (error: Error) => onError(`a shader did not compile: ${error.message}`),
    );
  }

  get ready(): boolean {
    return this.compiled !== undefined;
  }

  get(): GPUComputePipeline {
    return (this.compiled ??= this.device.createComputePipeline(this.descriptor));
  }
}

export class Pipelines {
  /** Least recently used first. */
  private readonly bySource = new Map<string, Pipeline>();

  constructor(
    private readonly device: GPUDevice,
    private readonly onError: (reason: string) => void,
  ) {}

  find(source: string): Pipeline {
    const { bySource } = this;
    const pipeline = bySource.get(source) ?? new Pipeline(this.device, source, this.onError);
    bySource.delete(source);
    bySource.set(source, pipeline);
    if (bySource.size > MOST_PIPELINES) bySource.delete(bySource.keys().next().value as string);
    return pipeline;
  }
}

interface Dispatch extends Pick<DispatchCommand, 'groups' | 'slots' | 'uniforms'> {
  pipeline: Pipeline;
  /** Newest first, each with the buffers that it binds. */
  bindGroups: { buffers: Uint32Array; bindGroup: GPUBindGroup }[];
}

function bindsSame(bound: Uint32Array, slots: Uint32Array, buffers: Uint32Array): boolean {
  for (let i = 0; i < slots.length; i++) if (bound[i] !== buffers[slots[i]]) return false;
  return true;
}

/** The dispatches of one plan. */
export class Program {
  private readonly dispatches: Dispatch[] = [];
  private compiling: Pipeline[] = [];

  constructor(
    private readonly device: GPUDevice,
    private readonly bufferOf: (id: number) => GPUBuffer,
  ) {}

  add({ groups, slots, uniforms }: DispatchCommand, pipeline: Pipeline): void {
    this.dispatches.push({ groups, slots, uniforms, pipeline, bindGroups: [] });
    this.compiling.push(pipeline);
  }

  /** Undefined once every shader is compiled. */
  pending(): Promise<unknown> | undefined {
    if (this.compiling.length > 0) this.compiling = this.compiling.filter(({ ready }) => !ready);
    return this.compiling.length === 0 ? undefined : Promise.all(this.compiling.map(({ settled }) => settled));
  }

  encode(encoder: GPUCommandEncoder, { first, last, buffers }: RunCommand): void {
    const pass = encoder.beginComputePass();
    for (let i = first; i < last; i++) {
      const dispatch = this.dispatches[i];
      pass.setPipeline(dispatch.pipeline.get());
      pass.setBindGroup(0, this.bindGroupFor(dispatch, buffers));
      pass.dispatchWorkgroups(dispatch.groups[0], dispatch.groups[1]);
    }
    pass.end();
  }

  private bindGroupFor({ slots, uniforms, pipeline, bindGroups }: Dispatch, buffers: Uint32Array): GPUBindGroup {
    for (const known of bindGroups) if (bindsSame(known.buffers, slots, buffers)) return known.bindGroup;
    const bound = slots.map((slot) => buffers[slot]);
    const entries = Array.from(bound, (id, binding) => ({
      binding,
      resource: { buffer: this.bufferOf(id), ...(binding === bound.length - 1 && uniforms) },
    }));
    const bindGroup = this.device.createBindGroup({ layout: pipeline.get().getBindGroupLayout(0), entries });
    if (bindGroups.unshift({ buffers: bound, bindGroup }) > BIND_GROUPS_PER_DISPATCH) bindGroups.pop();
    return bindGroup;
  }
}

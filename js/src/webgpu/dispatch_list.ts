import type { DispatchCommand, RunCommand } from './device';
import type { PipelineChoice, Pipeline, Pipelines } from './pipelines';

/** A training step's weights take turns among a few buffers, and the layers of a decoder share their attention. */
const BIND_GROUPS_PER_DISPATCH = 12;
/** The largest `minUniformBufferOffsetAlignment` that an adapter may have, in words. */
const UNIFORM_ALIGNMENT = 64;
/** After so many uses, a plan gets shaders with its sizes written in. They compile while the shared ones run. */
const USES_THAT_REPAY_COMPILING = 8;
/** Runs in quick succession with no read between them are one use, as of the layers of one model. */
const MS_BETWEEN_USES = 10;

interface Dispatch extends Pick<DispatchCommand, 'source' | 'groups' | 'slots' | 'uniforms'> {
  pipeline: Pipeline;
  /** Set while the pipeline is a shared one. */
  sizes: GPUBufferBinding | undefined;
  /** Newest first, each with the buffers that it binds. */
  bindGroups: { buffers: Uint32Array; bindGroup: GPUBindGroup }[];
}

function bindsSame(bound: Uint32Array, slots: Uint32Array, buffers: Uint32Array): boolean {
  for (let i = 0; i < slots.length; i++) if (bound[i] !== buffers[slots[i]]) return false;
  return true;
}

/** The dispatches of one plan. */
export class DispatchList {
  private readonly commands: DispatchCommand[] = [];
  private dispatches: Dispatch[] = [];
  private compiling: Pipeline[] = [];
  private sizes: GPUBuffer | undefined;
  private uses = 0;
  private last = { reads: -1, time: 0 };

  constructor(
    private readonly device: GPUDevice,
    private readonly pipelines: Pipelines,
    private readonly bufferOf: (id: number) => GPUBuffer,
  ) {}

  add(command: DispatchCommand): void {
    this.commands.push(command);
  }

  /** Called before each run, with the number of reads so far. It chooses the shaders, and counts uses. */
  prepare(reads: number): void {
    if (this.uses === 0) this.choosePipelines();
    if (this.uses >= USES_THAT_REPAY_COMPILING) return;
    const time = performance.now();
    if (reads === this.last.reads && time - this.last.time < MS_BETWEEN_USES) return;
    this.last = { reads, time };
    if (++this.uses === USES_THAT_REPAY_COMPILING) this.specialize();
  }

  /** Undefined once every shader is compiled. */
  pending(): Promise<unknown> | undefined {
    if (this.compiling.length > 0) this.compiling = this.compiling.filter(({ ready }) => !ready);
    return this.compiling.length === 0 ? undefined : Promise.all(this.compiling.map(({ settled }) => settled));
  }

  encode(encoder: GPUCommandEncoder, { buffers }: RunCommand): void {
    const pass = encoder.beginComputePass();
    for (const dispatch of this.dispatches) {
      pass.setPipeline(dispatch.pipeline.get());
      pass.setBindGroup(0, this.bindGroupFor(dispatch, buffers));
      pass.dispatchWorkgroups(dispatch.groups[0], dispatch.groups[1]);
    }
    pass.end();
  }

  destroy(): void {
    this.sizes?.destroy();
  }

  private choosePipelines(): void {
    const commands = this.commands.splice(0);
    const choices = this.pipelines.choose(commands.map(({ source }) => source));
    const bindings = this.uploadSizes([...choices.values()].flatMap(({ sizes }) => (sizes ? [sizes] : [])));
    this.dispatches = commands.map(({ source, groups, slots, uniforms }) => {
      const { pipeline, sizes } = choices.get(source) as PipelineChoice;
      return { source, groups, slots, uniforms, pipeline, sizes: sizes && bindings.get(sizes), bindGroups: [] };
    });
    this.compiling = [...choices.values()].map(({ pipeline }) => pipeline);
  }

  private uploadSizes(lists: number[][]): Map<number[], GPUBufferBinding> {
    const bindings = new Map<number[], GPUBufferBinding>();
    if (lists.length === 0) return bindings;
    const roomFor = ({ length }: number[]) => Math.ceil(length / UNIFORM_ALIGNMENT) * UNIFORM_ALIGNMENT;
    const words = new Uint32Array(lists.reduce((total, list) => total + roomFor(list), 0));
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    const buffer = (this.sizes = this.device.createBuffer({ size: words.byteLength, usage }));
    let at = 0;
    for (const list of lists) {
      words.set(list, at);
      bindings.set(list, { buffer, offset: 4 * at, size: 4 * roomFor(list) });
      at += roomFor(list);
    }
    this.device.queue.writeBuffer(buffer, 0, words);
    return bindings;
  }

  private specialize(): void {
    for (const dispatch of this.dispatches) {
      if (dispatch.sizes === undefined) continue;
      const pipeline = this.pipelines.exact(dispatch.source);
      void pipeline.settled.then(() => {
        if (pipeline.ready) Object.assign(dispatch, { pipeline, sizes: undefined, bindGroups: [] });
      });
    }
  }

  private bindGroupFor({ slots, uniforms, sizes, pipeline, bindGroups }: Dispatch, buffers: Uint32Array): GPUBindGroup {
    for (const known of bindGroups) if (bindsSame(known.buffers, slots, buffers)) return known.bindGroup;
    const bound = slots.map((slot) => buffers[slot]);
    const entries: GPUBindGroupEntry[] = Array.from(bound, (id, binding) => ({
      binding,
      resource: { buffer: this.bufferOf(id), ...(binding === bound.length - 1 && uniforms) },
    }));
    if (sizes !== undefined) entries.push({ binding: entries.length, resource: sizes });
    const bindGroup = this.device.createBindGroup({ layout: pipeline.get().getBindGroupLayout(0), entries });
    if (bindGroups.unshift({ buffers: bound, bindGroup }) > BIND_GROUPS_PER_DISPATCH) bindGroups.pop();
    return bindGroup;
  }
}

import { parseShader, Template } from './templates';

/** Compiled shaders that are kept although no plan uses them. */
const MOST_PIPELINES = 2048;

/** A shader, which compiles in the background unless something cannot wait for it. */
export class Pipeline {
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

export interface PipelineChoice {
  pipeline: Pipeline;
  /** The numbers that a shared shader reads from its last binding. */
  sizes?: number[];
}

/** In a map whose least recently used entry comes first. */
function findOrMake<Value>(map: Map<string, Value>, key: string, make: () => Value): Value {
  const value = map.get(key) ?? make();
  map.delete(key);
  map.set(key, value);
  if (map.size > MOST_PIPELINES) map.delete(map.keys().next().value as string);
  return value;
}

export class Pipelines {
  private readonly bySource = new Map<string, Pipeline>();
  private readonly templates = new Map<string, Template>();
  private readonly compiling = new Set<Promise<void>>();

  constructor(
    private readonly device: GPUDevice,
    private readonly onError: (reason: string) => void,
  ) {}

  /** The shader with its sizes written in. */
  exact(source: string): Pipeline {
    return findOrMake(this.bySource, source, () => {
      const pipeline = new Pipeline(this.device, source, this.onError);
      this.compiling.add(pipeline.settled);
      void pipeline.settled.then(() => this.compiling.delete(pipeline.settled));
      return pipeline;
    });
  }

  /** Waits for the shaders that are compiling now. */
  async settled(): Promise<void> {
    await Promise.all(this.compiling);
  }

  /** Serves these sources with as few new shaders as can be. */
  choose(sources: Iterable<string>): Map<string, PipelineChoice> {
    const choices = new Map<string, PipelineChoice>();
    const missing = [];
    for (const source of new Set(sources)) {
      if (this.bySource.get(source)?.ready) {
        choices.set(source, { pipeline: this.exact(source) });
        continue;
      }
      const instance = parseShader(source);
      const template = findOrMake(this.templates, instance.skeleton, () => new Template(instance));
      template.admit(instance);
      missing.push({ source, instance, template });
    }
    for (const { source, instance, template } of missing) {
      const sizes = template.isShared ? template.argumentsOf(instance) : undefined;
      choices.set(source, { pipeline: this.exact(sizes ? template.source : source), sizes });
    }
    return choices;
  }
}

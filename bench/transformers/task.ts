// What a runtime is given and what it answers, and how one with ONNX Runtime's interface runs it, in Node or a page.
import type * as Ort from 'onnxruntime-common';

export interface Task {
  file: string;
  /** For each call, the int64 inputs by name. Each has the shape [1, length]. */
  calls: Record<string, number[]>[];
  output: string;
  /** How many values, from the end of each call's output, are kept for the check. */
  sampleSize: number;
  /** The KV cache: each of these outputs is the next call's input. */
  caches: { input: string; output: string; emptyShape: number[] }[];
}

export interface Measurement {
  /** Loading the model, and the first call. */
  firstMs: number;
  /** All calls after the first. */
  ms: number;
  /** The same calls in a second pass, when no shape is new. */
  againMs?: number;
  peakMb?: number;
  samples: number[];
}

export interface Settings {
  provider: 'cpu' | 'wasm' | 'webgpu';
  threads: number;
  secondPass: boolean;
}

export async function runTask(ort: typeof Ort, task: Task, settings: Settings): Promise<Measurement> {
  const start = performance.now();
  const onDevice = Object.fromEntries(task.caches.map(({ output }) => [output, 'gpu-buffer' as const]));
  const session = await ort.InferenceSession.create(task.file, {
    executionProviders: [settings.provider],
    intraOpNumThreads: settings.threads,
    ...(settings.provider === 'webgpu' && { preferredOutputLocation: { [task.output]: 'cpu', ...onDevice } }),
  });

  async function pass() {
    let past: Ort.Tensor[] = task.caches.map(({ emptyShape }) => new ort.Tensor('float32', [], emptyShape));
    const samples: Float32Array[] = [];
    let firstEnd: number | undefined;
    for (const call of task.calls) {
      const feeds = Object.fromEntries(task.caches.map(({ input }, i) => [input, past[i]]));
      for (const [name, values] of Object.entries(call))
        feeds[name] = new ort.Tensor('int64', BigInt64Array.from(values, BigInt), [1, values.length]);
      const results = await session.run(feeds);
      samples.push((results[task.output].data as Float32Array).slice(-task.sampleSize));
      for (const tensor of [results[task.output], ...past]) tensor.dispose();
      past = task.caches.map(({ output }) => results[output]);
      firstEnd ??= performance.now();
    }
    const end = performance.now();
    firstEnd ??= end;
    return { firstMs: firstEnd - start, ms: end - firstEnd, samples: samples.flatMap((sample) => [...sample]) };
  }

  const measurement = await pass();
  return settings.secondPass ? { ...measurement, againMs: (await pass()).ms } : measurement;
}

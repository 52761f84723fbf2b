// What is timed, on whichever back end is in use. This runs in a page and in Node alike.
import * as tf from '@tensorflow/tfjs';
import { TRAINING_MODELS } from '../node/training_models';

export interface Values {
  shape: number[];
  dtype: 'float32' | 'int32' | 'bool';
  values: ArrayLike<number>;
}

export interface Inference {
  isGraph: boolean;
  inputs: Record<string, Values>;
  outputs: string[];
}

export interface Workload {
  /** Computes and reads, and gives the number of steps that it took. */
  run(): Promise<number>;
  /** The values that the last run read. */
  results: Values[];
  dispose(): void;
}

const WARM_UP_RUNS = 5;
const BATCHES = 8;

export async function inference(
  source: string | tf.io.IOHandler,
  { isGraph, inputs, outputs }: Inference,
): Promise<Workload> {
  const model = await (isGraph ? tf.loadGraphModel(source) : tf.loadLayersModel(source));
  const named = Object.fromEntries(
    Object.entries(inputs).map(([name, { values, shape, dtype }]) => [
      name,
      tf.tensor(Array.from(values), shape, dtype),
    ]),
  );
  const predict = () =>
    model instanceof tf.GraphModel ? model.execute(named, outputs) : model.predict(Object.values(named));
  const workload: Workload = {
    results: [],
    async run() {
      const tensors = [predict()].flat();
      const values = await Promise.all(tensors.map((tensor) => tensor.data()));
      this.results = tensors.map(({ shape, dtype }, i) => ({
        shape,
        dtype: dtype as Values['dtype'],
        values: values[i],
      }));
      tf.dispose(tensors);
      return 1;
    },
    dispose() {
      model.dispose();
      tf.dispose(named);
    },
  };
  return workload;
}

/** Adam on random data. */
export function training(name: string): Workload {
  const { batchSize, layers } = TRAINING_MODELS[name];
  const model = tf.sequential({ layers: layers(tf.layers) });
  model.compile({ optimizer: 'adam', loss: 'categoricalCrossentropy' });
  const samples = BATCHES * batchSize;
  const x = tf.randomUniform([samples, ...(model.inputs[0].shape.slice(1) as number[])], 0, 1, 'float32', 1);
  const y = tf.tidy(() => tf.cast(tf.oneHot(tf.randomUniform([samples], 0, 10, 'int32', 2), 10), 'float32'));
  return {
    results: [],
    run: () => model.fit(x, y, { batchSize, verbose: 0, yieldEvery: 'never' }).then(() => BATCHES),
    dispose() {
      model.dispose();
      tf.dispose([x, y]);
    },
  };
}

export interface Timing {
  /** The first run, with its planning and its shaders. */
  firstMs: number;
  /** The median step. */
  ms: number;
}

/** Warms up for at most `budgetMs`, and then measures for as long. */
export async function time(workload: Workload, budgetMs: number): Promise<Timing> {
  const once = async () => {
    const start = performance.now();
    const steps = await workload.run();
    return (performance.now() - start) / steps;
  };
  const firstMs = await once();
  const warmEnd = performance.now() + budgetMs;
  for (let runs = 0; runs < WARM_UP_RUNS || performance.now() < warmEnd - budgetMs / 2; runs++) {
    await once();
    if (runs > 0 && performance.now() > warmEnd) break;
  }
  const times = [];
  for (const end = performance.now() + budgetMs; times.length < 3 || performance.now() < end;) times.push(await once());
  return { firstMs, ms: times.sort((a, b) => a - b)[times.length >> 1] };
}

/** The largest difference, as a share of the largest value of its output. */
export function disagreement(results: Values[], others: Values[]): number {
  const shares = results.map(({ values }, output) => {
    let [difference, largest] = [0, Number.MIN_VALUE];
    for (let i = 0; i < values.length; i++) {
      difference = Math.max(difference, Math.abs(values[i] - others[output].values[i]));
      largest = Math.max(largest, Math.abs(values[i]));
    }
    return difference / largest;
  });
  return Math.max(0, ...shares);
}

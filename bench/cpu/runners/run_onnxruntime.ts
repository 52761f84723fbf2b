// run_onnxruntime THREADS: inference on ONNX Runtime.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Ort from 'onnxruntime-common';
import { readNpy } from '../../npy';
import { serve } from './protocol';

const ort: typeof Ort = createRequire(__filename)('onnxruntime-node');

void serve(async (folder) => {
  const session = await ort.InferenceSession.create(join(folder, 'converted', 'model.onnx'), {
    graphOptimizationLevel: 'all',
    intraOpNumThreads: Number(process.argv[2]),
  });
  const { dtype, values, shape } = readNpy(join(folder, 'input.npy'));
  const feeds = { [session.inputNames[0]]: new ort.Tensor(dtype, values as Float32Array, shape) };
  const work = () => session.run(feeds);
  const first = await work();
  const results = session.outputNames.map((name) => first[name].data as Float32Array);
  return { work, results, dispose: () => session.release() };
});

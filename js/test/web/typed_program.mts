// What the manual shows, as TypeScript. It is checked, and never run.
import * as tf from 'weft';
import * as gpu from 'weft/gpu';
import 'weft/backend';
import * as ort from 'weft/onnx';
import 'weft/browser';
import 'weft/webgpu';
import { NodeFileSystem } from 'weft/dist/io/file_system';

const info = tf.backend().engineInfo();
export const figures: number[] = [
  ...[info.bytes, info.storedBytes, info.planBytes, info.idleBytes, info.pendingBytes, info.cacheBytes],
  ...[info.budgetBytes, info.threads, gpu.backend().engineInfo().bytes, tf.memory().numBytesInEngine],
];
export const names: string[] = [info.device, tf.version.weft, tf.version['tfjs-node']];
export const gpuFacts: [string, number] = [tf.backend().adapter, tf.backend().counts.dispatches];
tf.backend().setMemoryBudget(2 ** 30);
tf.backend().releaseIdleMemory();

const model = await tf.loadLayersModel('file://model.keras');
model.compile({ optimizer: 'adam', loss: ['mse', 'mse'], lossWeights: [1, 0.5] });
model.compile({ optimizer: 'adam', loss: 'mse', lossWeights: { first: 1, second: 0.5 } });
const picture = tf.node.decodeImage(new Uint8Array(0), 3);
const callbacks = [tf.node.tensorBoard('logs'), tf.callbacks.earlyStopping({ restoreBestWeights: true })];
await model.fit(picture, picture, { sampleWeight: tf.ones([1]), callbacks });
await model.save(new NodeFileSystem('model'));
await model.save(tf.io.fileSystem('model'));
export const reason: string | undefined = tf.explain(model).predict?.reason;
tf.explain(await tf.loadGraphModel('file://model'));
tf.layers.conv1d({ filters: 1, kernelSize: 2, padding: 'causal' });
tf.layers.conv2dTranspose({ filters: 1, kernelSize: 2, dilationRate: 2 });
tf.node.summaryFileWriter('logs').scalar('loss', 1, 0);
(await tf.node.loadSavedModel('saved')).dispose();

const session = await ort.InferenceSession.create('model.onnx', { executionProviders: ['webgpu', 'wasm'] });
const { logits } = await session.run({ pixels: new ort.Tensor('float32', new Float32Array(3), [1, 3]) });
export const values = logits.data;

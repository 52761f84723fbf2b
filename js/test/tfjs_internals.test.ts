// What js/src/tfjs assumes of TF.js. This file does not load weft, so a failure here means that TF.js has changed.
import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import * as tf from '@tensorflow/tfjs';

// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Loose = any;
tf.enableProdMode();
const engine: Loose = tf.engine();
const classes = tf.serialization.SerializationMap.getMap().classNameMap;
const registry = (name: string) => tf.env().global._tfGlobals.get(name) as Map<string, Loose>;
const callsOf = (t: TestContext, target: Loose, name: string) => t.mock.method(target, name).mock;

function compiled(): Loose {
  const input = tf.input({ shape: [1] });
  const outputs = [0, 1].map(() => tf.layers.dense({ units: 1 }).apply(input) as tf.SymbolicTensor);
  const model = tf.model({ inputs: input, outputs });
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError', metrics: ['mae'] });
  return model;
}

test('the engine has its scopes, tape, variables and owners in its state', () => {
  const variable = tf.variable(tf.scalar(1));
  assert.equal(engine.state.registeredVariables[variable.name], variable);
  assert.equal(engine.state.tensorInfo.get(variable.dataId).backend, tf.backend());
  tf.tidy('outer', () =>
    tf.grad((x) => {
      const { scopeStack, activeTape, gradientDepth, profiling } = engine.state;
      assert.deepEqual([scopeStack[0].name, activeTape, gradientDepth, profiling], ['outer', [], 1, false]);
      assert.ok(engine.isTapeOn());
      return x.square();
    })(variable),
  );
  assert.equal(engine.state.activeTape, null);
  assert.equal(typeof engine.moveData, 'function');
  assert.equal(typeof (tf.findBackend('cpu') as Loose).firstUse, 'boolean');
});

test('a model checks inputs against feedInputShapes, and executes what retrieveSymbolicTensors gives', (t) => {
  const model = compiled();
  const [x, y] = [tf.ones([2, 3]), [tf.ones([2, 1]), tf.ones([2, 1])]];
  assert.throws(() => model.standardizeUserDataXY(x, y));
  model.feedInputShapes = [[null, 3]];
  assert.deepEqual(model.standardizeUserDataXY(x, y)[0], [x]);
  t.mock.method(model, 'predictLoop', () => 'looped');
  assert.equal(model.predict(x), 'looped');
  t.mock.method(model, 'retrieveSymbolicTensors', () => model.outputs);
  assert.equal(model.execute([y[0]], ['any']).length, 2);
});

test('the engine makes variables and takes gradients, and a variable’s value is its dataId', (t) => {
  const [made, taken] = [callsOf(t, engine, 'makeVariable'), callsOf(t, engine, 'gradients')];
  const [variable, other] = [tf.variable(tf.scalar(1)), tf.scalar(2)];
  [variable.dataId, other.dataId] = [other.dataId, variable.dataId];
  assert.deepEqual([tf.grad(tf.square)(variable).arraySync(), other.arraySync()], [4, 1]);
  assert.deepEqual([made.callCount(), taken.callCount()], [1, 1]);
});

test('around a kernel, the engine picks and saves tensors and adds to the tape, and nothing else', (t) => {
  const names = 'runKernel makeTensorFromTensorInfo getTensorsForGradient saveTensorsForBackwardMode addTapeNode'.split(
    ' ',
  );
  const x = tf.scalar(1);
  let saved: tf.Tensor[] = [];
  tf.grad((input) => {
    const mocks = names.map((name) => callsOf(t, engine, name));
    const y = tf.square(input);
    // The saved input takes a kernel, a tensor and an entry of its own.
    assert.deepEqual(
      mocks.map((mock) => mock.callCount()),
      [2, 2, 1, 1, 2],
    );
    saved = mocks[3].calls[0].result;
    assert.deepEqual(mocks[4].calls[1].arguments, ['Square', { x: input }, [y], null, saved, {}]);
    return y;
  })(x);
  assert.deepEqual([saved[0].isDisposed, engine.state.kernelDepth], [true, 0]);
});

test('a node of the tape has its inputs by name, its outputs, what it saved, and a gradient', () => {
  const [a, b] = [tf.scalar(2), tf.scalar(3)];
  engine.startTape();
  const y = tf.tidy(() => tf.mul(a, b));
  engine.endTape();
  const { kernelName, inputs, outputs, saved, gradient } = engine.state.activeTape.at(-1);
  engine.state.activeTape = null;
  assert.deepEqual([kernelName, inputs, outputs, saved.length], ['Multiply', { a, b }, [y], 2]);
  assert.deepEqual([gradient([a]).a().arraySync(), gradient([undefined]).a().arraySync()], [6, 0]);
});

test('kernels and gradients are in global maps, and gradients are registered from Abs to ZerosLike', () => {
  assert.equal(registry('kernelRegistry').get('cpu_Abs'), tf.getKernel('Abs', 'cpu'));
  const names = [...registry('gradRegistry').keys()];
  assert.deepEqual([names[0], names.at(-1), names.includes('Conv2D')], ['Abs', 'ZerosLike', true]);
});

test('the tape takes the inputs as the kernel leaves them, and reads a gradient’s fields after it', () => {
  const order: string[] = [];
  tf.registerKernel({
    kernelName: 'Probe',
    backendName: 'cpu',
    kernelFunc: ({ inputs }) => (order.push('kernel'), (inputs.added = inputs.x as tf.Tensor).clone()),
  });
  tf.registerGradient({
    kernelName: 'Probe',
    get inputsToSave() {
      return (order.push('save'), ['added']);
    },
    gradFunc: (dy, [saved]) => ({ x: () => saved.clone(), added: () => (dy as tf.Tensor).clone() }),
  });
  assert.equal(
    tf
      .grad((x) => engine.runKernel('Probe', { x }))(tf.scalar(5))
      .arraySync(),
    6,
  );
  assert.deepEqual(order, ['kernel', 'save']);
});

test('ops with a custom gradient ask for it in a scope of their name', (t) => {
  const scopes: string[] = [];
  const { customGrad } = engine;
  t.mock.method(
    engine,
    'customGrad',
    (f: unknown) => (scopes.push(engine.state.activeScope.name), customGrad.call(engine, f)),
  );
  const [x, a] = [tf.ones([1, 1, 1, 1]) as tf.Tensor4D, tf.ones([1, 1])];
  tf.fused.conv2d({ x, filter: x, strides: 1, pad: 'same' });
  tf.fused.depthwiseConv2d({ x, filter: x, strides: 1, pad: 'same' });
  tf.fused.matMul({ a, b: a });
  tf.logSigmoid(a);
  tf.logSoftmax(a);
  tf.losses.softmaxCrossEntropy(a, a);
  const names = 'fusedConv2d fusedDepthwiseConv2d fusedMatMul logSigmoid logSoftmax softmaxCrossEntropy'.split(' ');
  assert.deepEqual(
    scopes,
    names.map((name) => `${name}__op`),
  );
});

test('each class of layer is named like its maker, and activations share a base', () => {
  const makers = new Set(Object.getOwnPropertyNames(tf.layers).map((name) => name.toLowerCase()));
  const others = Object.entries(classes).filter(
    ([name, [{ prototype }]]) => prototype instanceof tf.layers.Layer && !makers.has(name.toLowerCase()),
  );
  assert.deepEqual(others.map(([name]) => name).sort(), ['Functional', 'Model', 'Sequential']);
  assert.equal(Object.getPrototypeOf(classes.relu[0]), Object.getPrototypeOf(classes.linear[0]));
});

test('layers hold their settings, inner layers and losses in the members that weft reads', () => {
  const has = (object: object, names: string) =>
    assert.deepEqual(
      names.split(' ').filter((name) => !(name in object)),
      [],
    );
  const rnn = tf.layers.rnn({ cell: [tf.layers.lstmCell({ units: 1 })] });
  has(rnn.cell, 'cells');
  has(tf.layers.lstmCell({ units: 1 }), 'dropoutFunc dropoutMask recurrentDropoutMask');
  has(tf.layers.bidirectional({ layer: tf.layers.gru({ units: 1 }) as tf.RNN }), 'layer forwardLayer backwardLayer');
  has(tf.layers.dropout({ rate: 0.1 }), 'rate seed getNoiseShape invokeCallHook');
  has(
    tf.layers.depthwiseConv2d({ kernelSize: 1 }),
    'kernelSize dilationRate padding dataFormat depthwiseKernel depthwiseConstraint',
  );
  const norm = tf.layers.batchNormalization({ gammaRegularizer: 'l1l2', gammaConstraint: 'nonNeg' });
  norm.apply(tf.input({ shape: [1] }));
  has(norm, 'gamma beta activityRegularizer _refCount');
  has(norm.weights[0], 'constraint');
  assert.equal(norm.losses.length, 1);
  const sequential: Loose = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [1] })] });
  sequential.predict(tf.ones([1, 1]));
  assert.ok(sequential.model instanceof tf.LayersModel);
});

test('a model takes each step through the methods that weft replaces', async (t) => {
  const model = compiled();
  const names =
    'predictLoop standardizeUserData makeTrainFunction makeTestFunction testLoop calculateLosses getTrainingConfig';
  const mocks = names.split(' ').map((name) => callsOf(t, model, name));
  const x = tf.ones([1, 1]);
  model.predict(x);
  await model.fit(x, [x, x], { validationData: [x, [x, x]] });
  await model.save(
    tf.io.withSaveHandler(async () => ({}) as tf.io.SaveResult),
    { includeOptimizer: true },
  );
  assert.deepEqual(
    mocks.map((mock) => mock.callCount()),
    [1, 2, 1, 1, 1, 1, 1],
  );
  assert.deepEqual([typeof model.loadTrainingConfig, model.isOptimizerOwned], ['function', true]);
});

test('a step adds up whatever the losses give, and the outputs’ losses come before the metrics', () => {
  const model = compiled();
  assert.deepEqual(
    model.metricsTensors.map(([, output]: number[]) => output),
    [0, 1, 0, 1],
  );
  assert.equal(model.collectedTrainableWeights.length, 4);
  model.lossFunctions = [2, 3].map((value) => (_: unknown, output: tf.Tensor) => output.sum().mul(0).add(value));
  model.metricsTensors = [];
  const batch = Array(3).fill(tf.ones([1, 1]));
  model.makeTestFunction();
  assert.deepEqual(
    [model.makeTrainFunction()(batch)[0].arraySync(), model.testFunction(batch).at(-1).arraySync()],
    [5, 5],
  );
});

test('an optimizer makes its slots by position, even without gradients', () => {
  const variable = tf.variable(tf.ones([2]));
  const { adadelta, adagrad, adam, adamax, momentum, rmsprop } = tf.train;
  const slots = [adadelta(), adagrad(1), adam(), adamax(), momentum(1, 1), rmsprop(1, 1, 1, 1, true)].map(
    (optimizer: Loose) => {
      optimizer.applyGradients([{ name: variable.name, tensor: null }]);
      assert.equal(optimizer.iterations_, 1);
      const lists = Object.keys(optimizer).filter((key) => key.startsWith('accumulat'));
      return lists.map((key) => optimizer[key][0].originalName.slice(variable.name.length + 1)).join();
    },
  );
  assert.deepEqual(slots, ['accum_grad,accum_var', 'accumulator', 'm,v', 'm,v', 'momentum', 'rms,momentum,mg']);
  const [withMomentum, withMax]: Loose[] = [momentum(2, 3), adamax(1, 0.5)];
  assert.deepEqual(
    [withMomentum.c, withMomentum.m, withMax.iteration, withMax.accBeta1].map((each) => each.arraySync()),
    [-2, 3, 0, 0.5],
  );
});

test('early stopping keeps its best figure, and a csv file is read by lines', async (t) => {
  const stopping: Loose = tf.callbacks.earlyStopping();
  await stopping.onTrainBegin();
  await stopping.onEpochEnd(0, { val_loss: 3 });
  assert.equal(stopping.best, 3);
  const csv: Loose = tf.data.csv('file://unread');
  csv.base = tf.data.array(['a,b', '1,2']);
  const [named, parsed] = [callsOf(t, csv, 'setColumnNames'), callsOf(t, csv, 'parseRow')];
  assert.deepEqual(await csv.toArray(), [{ a: 1, b: 2 }]);
  assert.deepEqual([named.callCount(), parsed.callCount(), csv.delimiter, csv.delimWhitespace], [1, 2, ',', false]);
});

test('a graph model keeps its artifacts, and its executor sorts ops and checks arguments', async (t) => {
  tf.registerOp('Mine', ({ inputs }) => inputs);
  const node = ['Placeholder', 'Mine', 'Unheard'].map((op, i) => ({ name: op, op, input: i ? ['Placeholder'] : [] }));
  const built = callsOf(t, tf.GraphModel.prototype, 'loadWithWeightMap');
  const artifacts = { modelTopology: { node, versions: {} }, weightSpecs: [], weightData: new ArrayBuffer(0) };
  const model: Loose = await tf.loadGraphModel(tf.io.fromMemory(artifacts));
  const { executor } = model;
  assert.deepEqual([model.artifacts, built.callCount(), typeof model.findIOHandler], [artifacts, 1, 'function']);
  assert.deepEqual(
    Object.values(executor.graph.nodes).map((each: Loose) => each.category),
    ['graph', 'custom', undefined],
  );
  assert.throws(() => executor.checkInputs(executor.mapInputs({ other: tf.scalar(1) })), /not part of graph/);
  assert.throws(() => executor.checkOutputs(executor.mapOutputs(['other'])), /not found in the graph/);
  assert.equal(typeof executor.checkInputShapeAndType, 'function');
});

test('the executor reads a tensor’s inputs just before it applies its layer, once for each output', () => {
  const x = tf.input({ shape: [2, 2] });
  const layer = tf.layers.gru({ units: 1, returnState: true });
  const outputs = layer.apply(x) as tf.SymbolicTensor[];
  const model = tf.model({ inputs: x, outputs });
  model.apply(tf.ones([1, 2, 2]));
  const seen: string[] = [];
  for (const output of outputs) Object.defineProperty(output, 'inputs', { get: () => (seen.push('read'), [x]) });
  const call = layer.call;
  layer.call = (...given) => (seen.push('applied'), call.apply(layer, given));
  model.apply(tf.ones([1, 2, 2]));
  assert.deepEqual(seen, ['read', 'applied', 'read', 'applied']);
});

test('a topology’s strings keep their letter case only under the key name', async () => {
  class Probe extends tf.layers.Layer {
    static className = 'Probe';
    constructor(readonly given: { name: string; note: object }) {
      super({ ...given, inputShape: [1] });
    }
    override getConfig() {
      return { note: { name: 'A_b', other: 'aB' } };
    }
  }
  tf.serialization.registerClass(Probe);
  const layers = [{ class_name: 'Probe', config: { note: { name: 'A_b', other: 'a_b' } } }];
  const model = await tf.models.modelFromJSON({ modelTopology: { class_name: 'Sequential', config: { layers } } });
  assert.deepEqual((model.layers[0] as Probe).given.note, { name: 'A_b', other: 'aB' });
  assert.deepEqual(JSON.parse(model.toJSON() as string).config.layers, layers);
});

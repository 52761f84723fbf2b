// ONNX models on WebGPU under Node, in software, against the same engine on the CPU.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { before, test, type TestContext } from 'node:test';
import { softwareVulkan } from '../../../web/tools/browsers';
import type { RemoteDevice } from '../../src/node/remote_device';
import type * as Ort from '../../src/onnx_entry';
import type { Command } from '../../src/webgpu/device';
import { dataType, input, model, node, output, weight } from '../onnx_models';
import { cacheNames, transformerModel, type Form, type Sizes } from '../transformer_model';
import { dist } from './support';

let ort: typeof Ort;
let device: RemoteDevice;

before(() => {
  const load = createRequire(__filename);
  process.env.VK_ICD_FILENAMES ??= softwareVulkan();
  process.env.WEFT_ENGINE = 'wasm';
  ort = load(join(dist, 'onnx_entry.js'));
  device = load(join(dist, 'node/remote_device.js')).RemoteDevice.prototype;
});

function watchDevice(t: TestContext) {
  const [send, read, readSync] = (['send', 'read', 'readSync'] as const).map(
    (name) => t.mock.method(device, name).mock,
  );
  const sent = () => send.calls.map((call) => call.arguments[0] as Command);
  return {
    reads: () => read.callCount() + readSync.callCount(),
    uploads: () => sent().flatMap((command) => (command.kind === 'write' ? [command.data.length] : [])),
  };
}

function assertClose(actual: Ort.Tensor, expected: Ort.Tensor, tolerance: number): void {
  assert.deepEqual(actual.dims, expected.dims);
  const [got, wanted] = [actual.data, expected.data] as Float32Array[];
  const largest = wanted.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  assert.ok(largest > 0);
  wanted.forEach((value, i) => {
    if (!(Math.abs(got[i] - value) <= tolerance * largest)) assert.fail(`element ${i} is ${got[i]}, not ${value}`);
  });
}

const wave = (length: number, scale: number, centre = 0) =>
  Array.from({ length }, (_, i) => centre + scale * Math.sin(i * i));

async function compare(parts: Buffer[], x: Ort.Tensor, tolerance: number): Promise<void> {
  const file = model(input('x', x.type, [...x.dims]), ...parts, output('y', 'float32', ['rows', 'columns']));
  const [expected, actual] = await Promise.all(
    ['cpu', 'webgpu'].map(async (name) =>
      (await ort.InferenceSession.create(file, { executionProviders: [name] })).run({ x }),
    ),
  );
  assertClose(actual.y, expected.y, tolerance);
}

const floats = (rows: number, columns: number) => new ort.Tensor('float32', wave(rows * columns, 1), [rows, columns]);
const toFloat = (from: string, to: string) => node('Cast', [from], [to], { to: dataType('float32') });

// Aligned sizes and odd ones, each large enough for its codes to be kept.
for (const [K, N] of [
  [256, 260],
  [259, 257],
]) {
  const codes = (type: 'int8' | 'uint8', shape: number[]) =>
    weight('codes', type, shape, Uint8Array.from(wave(K * N, 127, 128)));
  const scaled = (type: 'int8' | 'uint8', shape: number[], axis: number) => [
    codes(type, shape),
    weight('scales', 'float32', [N], Float32Array.from(wave(N, 0.01, 0.02))),
    weight('zeros', type, [N], Uint8Array.from(wave(N, 40, 50))),
    node('DequantizeLinear', ['codes', 'scales', 'zeros'], ['w'], { axis }),
  ];
  const blocks = Math.ceil(K / 32);
  const cases: Record<string, Buffer[]> = {
    float16: [
      weight(
        'codes',
        'float16',
        [K, N],
        Uint16Array.from(wave(K * N, 0x800, 0x3400), (bits, i) => bits | (i % 3 ? 0 : 0x8000)),
      ),
      toFloat('codes', 'w'),
      node('MatMul', ['x', 'w'], ['y']),
    ],
    'int8, with a scale for each column': [...scaled('int8', [K, N], 1), node('MatMul', ['x', 'w'], ['y'])],
    'transposed uint8': [...scaled('uint8', [N, K], 0), node('Gemm', ['x', 'w'], ['y'], { transB: 1 })],
    '4-bit': [
      weight('codes', 'uint8', [N, blocks, 16], Uint8Array.from(wave(N * blocks * 16, 127, 128))),
      weight('scales', 'float32', [N * blocks], Float32Array.from(wave(N * blocks, 0.01, 0.02))),
      weight('zeros', 'float32', [N * blocks], Float32Array.from(wave(N * blocks, 3, 8), Math.round)),
      node('MatMulNBits@com.microsoft', ['x', 'codes', 'scales', 'zeros'], ['y'], { K, N, bits: 4, block_size: 32 }),
    ],
  };
  for (const [name, parts] of Object.entries(cases)) {
    test(`${name} weights of ${K} by ${N} stay that small`, async (t) => {
      const { uploads } = watchDevice(t);
      for (const rows of [1, 9]) await compare(parts, floats(rows, K), 1e-5);
      assert.ok(Math.max(...uploads()) <= 2 * K * N + 2);
    });
  }

  test(`integer products of ${K} by ${N} are exact, and wait for nothing`, async (t) => {
    const { reads } = watchDevice(t);
    const product = [
      codes('int8', [K, N]),
      weight('zeros', 'int8', [N], Int8Array.from(wave(N, 100))),
      weight('zero', 'uint8', [], Uint8Array.of(131)),
      node('MatMulInteger', ['a', 'codes', 'zero', 'zeros'], ['sums']),
      toFloat('sums', 'y'),
    ];
    const quantize = [
      weight('scale', 'float32', [], Float32Array.of(1 / 128)),
      node('QuantizeLinear', ['x', 'scale', 'zero'], ['a']),
    ];
    await compare([...quantize, ...product], floats(5, K), 0);
    await compare(
      [node('Identity', ['x'], ['a']), ...product],
      new ort.Tensor('uint8', wave(5 * K, 127, 128), [5, K]),
      0,
    );
    assert.equal(reads(), 2);
  });
}

test('a cast through bytes keeps the low bits', async () => {
  for (const type of ['int8', 'uint8']) {
    const parts = [node('Cast', ['x'], ['bytes'], { to: dataType(type) }), toFloat('bytes', 'y')];
    await compare(parts, new ort.Tensor('float32', wave(300, 1000), [3, 100]), 0);
  }
});

const DECODER: Sizes = { layers: 2, width: 64, heads: 2, hidden: 96, vocabulary: 50, causal: true };

async function decode(provider: string, form: Form): Promise<Ort.Tensor[]> {
  const names = cacheNames(DECODER);
  const session = await ort.InferenceSession.create(transformerModel(DECODER, form), {
    executionProviders: [provider],
    preferredOutputLocation: Object.fromEntries(names.map((name) => [`present_${name}`, 'gpu-buffer' as const])),
  });
  const results = [];
  let last: Record<string, Ort.Tensor> = {};
  for (const positions of [[...Array(18).keys()], [18], [19], [20], [21], [22]]) {
    const ids = new ort.Tensor('int64', positions.map(BigInt), [1, positions.length]);
    const past = names.map((name) => [
      `past_${name}`,
      last[`present_${name}`] ?? new ort.Tensor('float32', [], [1, 2, 0, 32]),
    ]);
    last = await session.run({ input_ids: ids, position_ids: ids, ...Object.fromEntries(past) });
    results.push(last.result);
  }
  return results;
}

// Where a value lies between two codes, rounding decides which one it takes.
for (const [form, tolerance] of [
  ['float32', 1e-5],
  ['int4', 1e-5],
  ['int8', 3e-2],
] as const) {
  test(`a ${form} decoder reads only its logits from the device`, async (t) => {
    const expected = await decode('cpu', form);
    const { reads } = watchDevice(t);
    (await decode('webgpu', form)).forEach((result, i) => assertClose(result, expected[i], tolerance));
    assert.equal(reads(), expected.length);
  });
}

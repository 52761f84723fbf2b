// The logic of `make bench`, on programs that report made-up times.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { checkResults } from '../../../bench/cpu/check';
import { describeResults, replaceGenerated, summarize } from '../../../bench/cpu/page';
import { PeerProcess } from '../../../bench/cpu/peer_process';
import type { Program } from '../../../bench/cpu/program';
import { race } from '../../../bench/cpu/race';
import type { Figures, TimingTable } from '../../../bench/cpu/results';

const EXPECTED = [Float32Array.of(1, -100)];
const SCHEDULE = { rounds: 3, turnMs: 1 };

/** The first time is the warm-up's. The program crashes when it has no more. */
function program(times: number[], result = [1, -100]): Program {
  return {
    load: async () => [result],
    medianMs: async () => times.shift() ?? assert.fail('crashed'),
  };
}

function timings(threads: number, ...rows: Figures[]): TimingTable {
  return {
    threads,
    programs: ['a', 'b', 'weft'],
    rows: rows.map((ms, i) => ({ model: `model${i}`, ms, spread: 0, failures: {} })),
  };
}

test('results are checked relative to their largest value', () => {
  checkResults([[1.1, -100]], EXPECTED);
  assert.throws(() => checkResults([[1.3, -100]], EXPECTED), /result 0 is off by 0.30/);
  assert.throws(() => checkResults([[NaN, -100]], EXPECTED), /off by NaN/);
  assert.throws(() => checkResults([[1]], EXPECTED), /\[1\] values instead of \[2\]/);
  assert.throws(() => checkResults([], EXPECTED), /\[\] values instead of \[2\]/);
});

test('a race takes medians, and leaves out peers that are wrong or crash', async () => {
  const programs = {
    slow: program([0, 10, 90, 20]),
    best: program([0, 5, 3, 4]),
    wrong: program([0, 1, 1, 1], [1, 100]),
    crashing: program([0, 1]),
    weft: program([99, 2, 2, 2]),
  };
  assert.deepEqual(await race('model', EXPECTED, programs, SCHEDULE), {
    model: 'model',
    ms: { slow: 20, best: 4, weft: 2 },
    spread: 0.5,
    failures: { wrong: 'result 0 is off by 2.0e+2, in values up to 1.0e+2', crashing: 'crashed' },
  });
});

test('a race fails without weft, or without any peer', async () => {
  const right = () => program([1, 1, 1, 1]);
  const wrong = () => program([1, 1, 1, 1], [0, 0]);
  await assert.rejects(race('model', EXPECTED, { peer: right(), weft: wrong() }, SCHEDULE), /weft failed on model/);
  await assert.rejects(race('model', EXPECTED, { peer: wrong(), weft: right() }, SCHEDULE), /every peer failed/);
});

test(
  'a peer that crashes on one model starts again for the next',
  { skip: process.platform === 'win32' },
  async (t) => {
    const runner = `readline.createInterface(process.stdin).on('line', (line) => {
    if (line.endsWith('unsupported')) throw new TypeError('no such op');
    fs.writeFileSync('0.bin', Float32Array.of(7));
    fs.writeSync(3, '2.5\\n');
  })`;
    const folder = mkdtempSync(join(tmpdir(), 'weft-bench-test-'));
    const peer = new PeerProcess([process.execPath, '--eval', runner], folder);
    t.after(() => (peer.close(), rmSync(folder, { recursive: true })));
    await assert.rejects(peer.load('unsupported'), /ended with 1: TypeError: no such op/);
    assert.deepEqual(await peer.load('other'), [Float32Array.of(7)]);
    assert.equal(await peer.medianMs(1), 2.5);
  },
);

test("the summary is the geometric mean over each model's best peer", () => {
  const inference = [timings(1, { a: 9, weft: 1 }), timings(2, { a: 2, b: 3, weft: 1 }, { a: 90, b: 16, weft: 2 })];
  assert.equal(
    summarize({ inference, training: [timings(2, { b: 1, weft: 2 })] }, 2),
    'Geometric mean of best peer / weft on 2 threads: inference 4.00, training 0.50',
  );
});

test('a table says which peer failed, and why', () => {
  const table = timings(1, { a: 3, weft: 2 });
  table.rows[0].failures.b = 'no such op';
  const kernels = { peakFlops: 1, matmulFlops: 1, bestMatmulFlops: 1, eagerNanoseconds: 1 };
  const text = describeResults({ inference: [], training: [table], starts: [], modelFlops: {}, kernels });
  assert.match(text, /\| model0 \| 3.00 \| failed \| 2.00 \| +\*\*1.50\*\* \|/);
  assert.match(text, /^b failed on model0: no such op$/m);
});

test('only the generated part of the page is replaced', () => {
  const page = readFileSync(join(__dirname, '../../../docs/performance.md'), 'utf8');
  assert.match(replaceGenerated(page, 'NEW'), /^# Performance\n.*begin -->\nNEW\n<!--.*### Method/s);
  assert.throws(() => replaceGenerated('# No markers', 'NEW'), /the page needs the lines/);
});

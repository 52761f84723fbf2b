/// <reference types="vite/client" />
import * as tf from '@tensorflow/tfjs';
import { setWasmPaths } from '@tensorflow/tfjs-backend-wasm';
import threaded from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-threaded-simd.wasm?url';
import simd from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm?url';
import plain from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm.wasm?url';
import '@tensorflow/tfjs-backend-webgpu';
import { byId, formatMs, runTask, showBars } from './page';
import { timePrediction } from './picture_model';
import { currentModel, pictureFor } from './run';
import { smallMobileNet } from './samples';

const LANES = {
  weft: 'weft, WebAssembly',
  wasm: 'TF.js, WebAssembly',
  'weft-webgpu': 'weft, WebGPU',
  webgpu: 'TF.js, WebGPU',
  webgl: 'TF.js, WebGL',
};

/** Milliseconds, or why there are none. */
type Outcomes = Record<string, number | string>;

function showLanes(outcomes: Outcomes): void {
  const slowest = Math.max(...Object.values(outcomes).filter((outcome) => typeof outcome === 'number'));
  const bars = Object.entries(LANES).map(([backend, label]) => {
    const outcome = outcomes[backend] ?? '–';
    const timed = typeof outcome === 'number';
    return {
      label,
      share: timed ? outcome / slowest : 0,
      text: timed ? formatMs(outcome) : outcome,
      marked: backend.startsWith('weft'),
    };
  });
  showBars(byId('lanes'), bars);
}

function verdict(outcomes: Outcomes, ours: string, theirs: string, kind: string): string {
  const ratio = Number(outcomes[theirs]) / Number(outcomes[ours]);
  return Number.isFinite(ratio) ? `On ${kind}, weft has ${ratio.toFixed(1)} times the speed. ` : '';
}

async function race(report: (text: string) => void): Promise<void> {
  const home = tf.getBackend();
  const sample = byId<HTMLSelectElement>('race-model').value === 'sample' ? smallMobileNet() : undefined;
  const model = sample ?? currentModel();
  const input = pictureFor(model);
  const outcomes: Outcomes = {};
  try {
    for (const [backend, label] of Object.entries(LANES)) {
      report(`Timing ${label}…`);
      showLanes(outcomes);
      await tf.nextFrame();
      const started = tf.findBackendFactory(backend) !== null && (await tf.setBackend(backend));
      outcomes[backend] = started ? await timePrediction(model, input).catch(() => 'failed') : 'not available';
    }
  } finally {
    await tf.setBackend(home);
    sample?.dispose();
    input.dispose();
  }
  showLanes(outcomes);
  report(verdict(outcomes, 'weft', 'wasm', 'WebAssembly') + verdict(outcomes, 'weft-webgpu', 'webgpu', 'WebGPU'));
}

export function setUpRace(): void {
  setWasmPaths({
    'tfjs-backend-wasm.wasm': plain,
    'tfjs-backend-wasm-simd.wasm': simd,
    'tfjs-backend-wasm-threaded-simd.wasm': threaded,
  });
  showLanes({});
  byId('race-button').onclick = () => runTask(byId('race-status'), race);
}

import { BACKEND_LABELS, isWeft, messageOf, type BackendName } from '../messages';
import { call } from './calls';
import { barRow, byId, create, formatMs } from './elements';
import { currentJob } from './run';
import { setUpStoppable, type Report } from './tasks';

const LANES = Object.keys(BACKEND_LABELS) as BackendName[];
const RIVALS = [
  ['weft', 'wasm', 'WebAssembly'],
  ['weft-webgpu', 'webgpu', 'WebGPU'],
  ['weft-webgl', 'webgl', 'WebGL'],
] as const;

/** Milliseconds, or why there are none. */
type Outcomes = Partial<Record<BackendName, number | string>>;

function showLanes(outcomes: Outcomes): void {
  const slowest = Math.max(...Object.values(outcomes).filter((outcome) => typeof outcome === 'number'));
  const rows = LANES.map((backend) => {
    const outcome = outcomes[backend];
    const timed = typeof outcome === 'number';
    const row = barRow({
      label: BACKEND_LABELS[backend],
      share: timed ? outcome / slowest : 0,
      text: timed ? formatMs(outcome) : '–',
      marked: isWeft(backend),
    });
    if (typeof outcome === 'string') row.append(create('small', { textContent: outcome }));
    return row;
  });
  byId('lanes').replaceChildren(...rows);
}

function verdict(outcomes: Outcomes): string {
  const sentences = RIVALS.flatMap(([ours, theirs, kind]) => {
    const ratio = Number(outcomes[theirs]) / Number(outcomes[ours]);
    return Number.isFinite(ratio) ? `On ${kind}, weft has ${ratio.toPrecision(2)} times the speed.` : [];
  });
  return sentences.join(' ') || 'Done.';
}

async function race(report: Report, stopped: AbortSignal): Promise<void> {
  const job = currentJob();
  const outcomes: Outcomes = {};
  showLanes(outcomes);
  for (const backend of LANES) {
    report(`Timing ${BACKEND_LABELS[backend]}…`);
    outcomes[backend] = await call('timeLane', [backend, job]).catch(messageOf);
    if (stopped.aborted) return report('Stopped.');
    showLanes(outcomes);
  }
  report(verdict(outcomes));
}

export function setUpRace(): void {
  showLanes({});
  setUpStoppable('race', 'the race', race);
}

// The page's parts share one worker, so their tasks take turns.
import { messageOf } from '../messages';
import { interrupt } from './calls';
import { byId } from './elements';

export type Report = (text: string) => void;

/** The first is running. */
const queue: { name: string; status: HTMLElement }[] = [];
let last = Promise.resolve();

function show(status: HTMLElement, text: string, failed = false): void {
  status.textContent = text;
  status.classList.toggle('failed', failed);
  if (failed) status.scrollIntoView({ block: 'nearest' });
}

export const othersWait = () => queue.length > 1;

/** Runs `task` after those before it. What it reports, or throws, is shown in `status`. */
export function runTask(name: string, status: HTMLElement, task: (report: Report) => Promise<void>): Promise<void> {
  if (queue.length > 0) show(status, `Waiting for ${queue[0].name} to end…`);
  queue.push({ name, status });
  document.body.ariaBusy = 'true';
  last = last
    .then(() => task((text) => show(status, text)))
    .catch((error) => show(status, messageOf(error), true))
    .finally(() => {
      queue.shift();
      document.body.ariaBusy = String(queue.length > 0);
    });
  return last;
}

/** Wires up the elements `PART-button`, `PART-stop` and `PART-status`. */
export function setUpStoppable(
  part: string,
  name: string,
  task: (report: Report, stopped: AbortSignal) => Promise<void>,
): void {
  const [start, stop] = ['button', 'stop'].map((role) => byId<HTMLButtonElement>(`${part}-${role}`));
  start.onclick = async () => {
    const stopping = new AbortController();
    [start.disabled, stop.disabled] = [true, false];
    stop.onclick = () => {
      stop.disabled = true;
      stopping.abort();
    };
    await runTask(name, byId(`${part}-status`), async (report) => {
      if (stopping.signal.aborted) return report('Stopped.');
      stopping.signal.onabort = interrupt;
      await task(report, stopping.signal);
    });
    [start.disabled, stop.disabled] = [false, true];
  };
}

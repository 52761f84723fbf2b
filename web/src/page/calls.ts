// All computing happens in a worker, so that the page stays responsive however slow a model is.
/// <reference types="vite/client" />
import type { Reply, Request } from '../messages';
import type { Services } from '../worker/main';
import ComputeWorker from '../worker/main?worker';

const worker = new ComputeWorker();
const send = (request: Request) => worker.postMessage(request);

let receive: (reply: Reply) => void = () => undefined;
let crash: Reply | undefined;
worker.onmessage = ({ data }) => receive(data);
worker.onerror = ({ message = 'it did not load' }) =>
  receive((crash = { error: `The page's worker has failed: ${message}. Reload the page.` }));

/** One at a time, which `runTask` sees to. */
export function call<Name extends keyof Services, Progress>(
  name: Name,
  args: Parameters<Services[Name]>,
  onProgress?: (progress: Progress) => void,
): Promise<Awaited<ReturnType<Services[Name]>>> {
  return new Promise((resolve, reject) => {
    receive = (reply) => {
      if ('progress' in reply) onProgress?.(reply.progress as Progress);
      else if ('error' in reply) reject(new Error(reply.error));
      else resolve(reply.result as never);
    };
    if (crash) receive(crash);
    else send({ name, args });
  });
}

/** Asks the call in progress to end early, with what it has. */
export const interrupt = () => send('interrupt');

import type { Reply } from '../messages';

let interrupted = false;

export const reply = (message: Reply) => postMessage(message);
export const beginCall = () => void (interrupted = false);
export const interrupt = () => void (interrupted = true);

/** Returns to the event loop first, so that the page's message can arrive. A timer would idle for 4 ms. */
export async function isInterrupted(): Promise<boolean> {
  const { port1, port2 } = new MessageChannel();
  await new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
  port1.close();
  return interrupted;
}

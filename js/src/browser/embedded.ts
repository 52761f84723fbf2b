// Binaries and workers that travel inside a script, or beside it.
import { XzReadableStream } from 'xz-decompress';

/** True in the bundle for a script tag. */
declare const WEFT_IS_SCRIPT: boolean;

const OWN_URL = WEFT_IS_SCRIPT ? (globalThis.document?.currentScript as HTMLScriptElement)?.src || location.href : '';

export const besideThisScript = (file: string) => new URL(file, OWN_URL).href;

/** From xz in base64. */
export async function unpack(base64: string): Promise<Uint8Array<ArrayBuffer>> {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  return new Uint8Array(await new Response(new XzReadableStream(new Blob([packed]).stream())).arrayBuffer());
}

export function workerFrom(script: string, options?: WorkerOptions): Worker {
  const url = URL.createObjectURL(new Blob([script], { type: 'text/javascript' }));
  const worker = new Worker(url, options);
  URL.revokeObjectURL(url);
  return worker;
}

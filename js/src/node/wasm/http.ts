// One request of src/wasm/node/http_transport.cpp.

export interface HttpGet {
  url: string;
  /** The request fails after this long without any data. */
  timeoutSeconds: number;
  mostBytes: number;
}

/** The values of `HttpResponse::Failure` in C++. */
const FAILURE = { none: 0, noConnection: 1, transient: 2, tooLarge: 4, other: 5 };
const TRANSIENT_CODES = /^(ECONNRESET|EPIPE|ETIMEDOUT|UND_ERR_)/;

/** Gives a line of JSON, and then the body. */
export async function httpGet({ url, timeoutSeconds, mostBytes }: HttpGet): Promise<(string | Uint8Array)[]> {
  const head = { failure: FAILURE.none, error: '', status: 0, redirect: '', retryAfterSeconds: 0 };
  const body: Uint8Array[] = [];
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), 1000 * timeoutSeconds);
  try {
    const { status, headers, body: stream } = await fetch(url, { redirect: 'manual', signal: stop.signal });
    const location = status >= 300 && status < 400 && headers.get('location');
    const retryAfterSeconds = Math.floor(Number(headers.get('retry-after'))) || 0;
    Object.assign(head, { status, retryAfterSeconds, redirect: location ? new URL(location, url).href : '' });
    let bytes = 0;
    for await (const chunk of (stream ?? []) as unknown as AsyncIterable<Uint8Array>) {
      timer.refresh();
      if ((bytes += chunk.length) > mostBytes) return [`${JSON.stringify({ ...head, failure: FAILURE.tooLarge })}\n`];
      body.push(chunk);
    }
  } catch (error) {
    const { code = '', message } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    const mayPass = stop.signal.aborted || TRANSIENT_CODES.test(code);
    head.failure = code === 'ECONNREFUSED' ? FAILURE.noConnection : mayPass ? FAILURE.transient : FAILURE.other;
    head.error = stop.signal.aborted ? `timed out after ${timeoutSeconds} seconds without data` : message || code;
  } finally {
    clearTimeout(timer);
  }
  return [`${JSON.stringify(head)}\n`, ...body];
}

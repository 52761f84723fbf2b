// JSON as the engine and Python write it, with NaN and the infinities. JavaScript's would turn those into null.

const MARK = '\u0000number:';
const MARKED = /"\\u0000number:(NaN|-?Infinity)"/g;
const STRING_OR_NAN = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN/g;

export function toJson(value: unknown): string {
  const plain = JSON.stringify(value);
  if (!plain.includes('null')) return plain;
  const mark = (_: string, each: unknown) => (typeof each === 'number' && !Number.isFinite(each) ? MARK + each : each);
  return JSON.stringify(value, mark).replace(MARKED, (_, number: string) => number.replace('Infinity', '9e308'));
}

export function fromJson<T>(text: string): T {
  if (!text.includes('NaN')) return JSON.parse(text) as T;
  const marked = text.replace(STRING_OR_NAN, (token) => (token === 'NaN' ? JSON.stringify(MARK + token) : token));
  return JSON.parse(marked, (_, each: unknown) => (each === `${MARK}NaN` ? NaN : each)) as T;
}

// Version 1 of NumPy's file format.
import { readFileSync, writeFileSync } from 'node:fs';
import type { Values } from './web/workloads';

const CODES = { float32: '<f4', int32: '<i4', bool: '|b1' };
const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };
const MAGIC = '\x93NUMPY\x01\x00';

export function readNpy(path: string): Values {
  const file = readFileSync(path);
  const start = MAGIC.length + 2 + file.readUInt16LE(MAGIC.length);
  const header = file.toString('latin1', MAGIC.length + 2, start);
  const dtype = (Object.keys(CODES) as Values['dtype'][]).find((name) => header.includes(CODES[name]));
  if (dtype === undefined) throw new Error(`${path} is not float32, int32 or bool.`);
  const shape = (/\((.*)\)/.exec(header)?.[1].match(/\d+/g) ?? []).map(Number);
  return { shape, dtype, values: new ARRAYS[dtype](new Uint8Array(file.subarray(start)).buffer) };
}

export function writeNpy(path: string, { shape, dtype, values }: Values): void {
  const fields = `{'descr': '${CODES[dtype]}', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join('')})}`;
  const header = fields.padEnd(Math.ceil((fields.length + 11) / 64) * 64 - 11) + '\n';
  const start = Buffer.from(MAGIC + String.fromCharCode(header.length & 0xff, header.length >> 8) + header, 'latin1');
  writeFileSync(path, Buffer.concat([start, new Uint8Array(new ARRAYS[dtype](values).buffer)]));
}

// A case is a model with the arguments of `weft run`: `--input NAME=FILE.npy` and `--output NAME`.
import { readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { Inference, Values } from './workloads';

const CODES = { float32: '<f4', int32: '<i4', bool: '|b1' };
const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };
const MAGIC = '\x93NUMPY\x01\x00';

/** Version 1 of NumPy's format. */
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

export const CASE_OPTIONS = {
  input: { type: 'string', multiple: true },
  output: { type: 'string', multiple: true },
} as const;

export function readCase(
  modelJson: string,
  { input = [], output = [] }: { input?: string[]; output?: string[] },
): Inference {
  return {
    isGraph: 'node' in JSON.parse(readFileSync(modelJson, 'utf8')).modelTopology,
    inputs: Object.fromEntries(input.map((pair) => pair.split('=')).map(([name, path]) => [name, readNpy(path)])),
    outputs: output,
  };
}

/** Each line of the list is the name of a folder under `models`, and then its arguments. */
export function readCases(models: string, list: string, names: string[]): [name: string, Inference][] {
  const lines = readFileSync(list, 'utf8').trim().split('\n');
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([name]) => names.length === 0 || names.includes(name))
    .map(([name, ...args]) => [
      name,
      readCase(`${models}/${name}/model.json`, parseArgs({ args, options: CASE_OPTIONS }).values),
    ]);
}

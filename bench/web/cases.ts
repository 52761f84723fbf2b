// A case is a model with the arguments of `weft run`: `--input NAME=FILE.npy` and `--output NAME`.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { fetchModels } from '../cpu/fetch';
import { argumentsOf, chooseModels, fileOf } from '../cpu/models';
import { readNpy } from '../npy';
import type { Inference } from './workloads';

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

/** The published models among `names`, or all if it is empty. They are fetched if they are not in the cache. */
export function publishedCases(names: string[]): [name: string, Inference][] {
  const chosen = chooseModels(names).published;
  fetchModels(chosen);
  return chosen.map((name) => [
    name,
    readCase(fileOf(name, 'model.json'), parseArgs({ args: argumentsOf(name), options: CASE_OPTIONS }).values),
  ]);
}

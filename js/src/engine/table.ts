import type { Engine } from './engine';

/** A kernel or a service of the engine. */
export interface Row {
  readonly index: number;
  readonly name: string;
  readonly isKernel: boolean;
  readonly inputs: readonly string[];
  readonly attributes: readonly string[];
}

/** The name of the input of a kernel whose inputs are one array. */
export const ALL_INPUTS = '*';

const namesIn = (list: string) => (list === '' ? [] : list.split(' '));

export function readTable(engine: Engine): Map<string, Row> {
  const lines = engine.table().trimEnd().split('\n');
  return new Map(
    lines.map((line, index) => {
      const [kind, name, inputs, attributes] = line.split(';');
      return [
        name,
        { index, name, isKernel: kind === 'kernel', inputs: namesIn(inputs), attributes: namesIn(attributes) },
      ];
    }),
  );
}

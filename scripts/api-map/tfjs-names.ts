// The public names of the installed TF.js.
import { readFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import ts from 'typescript';

const CLASSES = {
  'tfjs-core/dist/tensor': ['Tensor', 'Variable', 'TensorBuffer'],
  'tfjs-core/dist/optimizers/optimizer': ['Optimizer'],
  'tfjs-core/dist/backends/backend': ['KernelBackend'],
  'tfjs-converter/dist/executor/graph_model': ['GraphModel'],
  'tfjs-layers/dist/engine/topology': ['Layer'],
  'tfjs-layers/dist/engine/container': ['Container'],
  'tfjs-layers/dist/engine/training': ['LayersModel'],
  'tfjs-layers/dist/models': ['Sequential'],
  'tfjs-data/dist/dataset': ['Dataset'],
  'tfjs-data/dist/datasets/csv_dataset': ['CSVDataset'],
};

function isNamespace(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const plain = [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return plain && Object.values(value).some((member) => typeof member === 'function');
}

function exportsOf(path: string, value: unknown): string[] {
  if (!isNamespace(value)) return [path];
  // Each kernel's name is exported as a constant that holds that name.
  const members = Object.entries(value).filter(
    ([key, member]) => key !== 'default' && !(typeof member === 'string' && /^_?[A-Z]/.test(member)),
  );
  return members.flatMap(([key, member]) => exportsOf(`${path}.${key}`, member));
}

function methodsOf(file: string, classes: string[]): string[] {
  const text = readFileSync(require.resolve(`@tensorflow/${file}.d.ts`), 'utf8');
  const { Private, Protected, Static } = ts.ModifierFlags;
  const declared = ts.createSourceFile(file, text, ts.ScriptTarget.Latest).statements.filter(ts.isClassDeclaration);
  return declared
    .filter(({ name }) => classes.includes(name?.text ?? ''))
    .flatMap(({ name, members }) =>
      members
        .filter((member) => ts.isMethodDeclaration(member) || ts.isGetAccessor(member))
        .filter((member) => (ts.getCombinedModifierFlags(member) & (Private | Protected | Static)) === 0)
        .flatMap((member) => (ts.isIdentifier(member.name) ? [`${name?.text}#${member.name.text}`] : [])),
    );
}

/** Such as `tf.image.resizeBilinear` and `Tensor#reshape`. */
export function tfjsNames(): string[] {
  const optimizers = Object.getOwnPropertyNames(tf.train).filter((key) => !Object.hasOwn(Function, key));
  const chained = Object.keys(tf.Tensor.prototype);
  const names = [
    ...exportsOf('tf', { ...tf }),
    ...optimizers.map((name) => `tf.train.${name}`),
    ...chained.map((name) => `Tensor#${name}`),
    ...Object.entries(CLASSES).flatMap(([file, classes]) => methodsOf(file, classes)),
  ];
  return [...new Set(names)].sort();
}

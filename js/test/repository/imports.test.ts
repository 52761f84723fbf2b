// Sources depend on each other one way. An import of types counts like any other.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import ts from 'typescript';

type Edge = [from: string, to: string];

const ROOT = join(__dirname, '../../..');
const TREES = ['js/src', 'web/src'].map((tree) => join(ROOT, tree));

function importsOf(file: string): Edge[] {
  const { importedFiles } = ts.preProcessFile(readFileSync(file, 'utf8'), true, true);
  // Vite's suffixes, such as `?worker`, are no part of the path.
  const names = importedFiles.map(({ fileName }) => fileName.split('?')[0]).filter((name) => name.startsWith('.'));
  return names.map((name) => {
    const options = { moduleResolution: ts.ModuleResolutionKind.Bundler };
    const { resolvedModule } = ts.resolveModuleName(name, file, options, ts.sys);
    assert.ok(resolvedModule, `${file} imports ${name}, which does not exist`);
    return [file, join(resolvedModule.resolvedFileName)];
  });
}

const IMPORTS = TREES.flatMap((tree) =>
  readdirSync(tree, { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.m?ts$/.test(name))
    .flatMap((name) => importsOf(join(tree, name))),
);

/** The nodes of one circle, with the first again at the end. Empty if there is none. */
function findCircle(edges: Edge[]): string[] {
  const cleared = new Set<string>();
  const visit = (node: string, path: string[]): string[] => {
    if (path.includes(node)) return [...path.slice(path.indexOf(node)), node];
    if (cleared.has(node)) return [];
    for (const [from, to] of edges) {
      const circle = from === node ? visit(to, [...path, node]) : [];
      if (circle.length > 0) return circle;
    }
    cleared.add(node);
    return [];
  };
  return edges.map(([from]) => visit(from, [])).find((circle) => circle.length > 0) ?? [];
}

function assertNoCircle(edges: Edge[]): void {
  assert.ok(edges.length > 0);
  const circle = findCircle(edges).map((path) => relative(ROOT, path));
  assert.equal(circle.join(' -> '), '');
}

test('no files import each other in a circle', () => assertNoCircle(IMPORTS));

test('nor do any folders', () => {
  // The files at the top of a tree are entry points or shared constants, so each counts by itself.
  const folderOf = (file: string) => (TREES.includes(dirname(file)) ? file : dirname(file));
  assertNoCircle(IMPORTS.map((edge) => edge.map(folderOf) as Edge).filter(([from, to]) => from !== to));
});

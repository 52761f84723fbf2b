/** An expression with which another process or a worker loads a module. The tests may be TypeScript or compiled. */
export function requireText(module: string): string {
  const paths = [...(__filename.endsWith('.ts') ? ['tsx/cjs'] : []), module].map((each) => require.resolve(each));
  return `(${paths.map((path) => `require(${JSON.stringify(path)})`).join(', ')})`;
}

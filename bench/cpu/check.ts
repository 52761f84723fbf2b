/** As a share of a result's largest expected value. */
const TOLERANCE = 2e-3;

/** Throws unless the results are the expected ones. */
export function checkResults(results: ArrayLike<number>[], expected: Float32Array[]): void {
  const sizes = (arrays: ArrayLike<number>[]) => `[${arrays.map(({ length }) => length).join(', ')}]`;
  if (sizes(results) !== sizes(expected))
    throw new Error(`its results have ${sizes(results)} values instead of ${sizes(expected)}`);
  expected.forEach((values, index) => {
    const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
    const error = values.reduce((most, value, i) => Math.max(most, Math.abs(value - results[index][i])), 0);
    if (Number.isNaN(error) || error > TOLERANCE * largest)
      throw new Error(`result ${index} is off by ${error.toPrecision(2)}, in values up to ${largest.toPrecision(2)}`);
  });
}

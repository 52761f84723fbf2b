/** Numbers between 0 and 1 that are the same on every machine, from Park and Miller's generator. */
export function seededRandom(seed: number): () => number {
  const [multiplier, modulus] = [48271, 2 ** 31 - 1];
  let state = seed;
  return () => (state = (state * multiplier) % modulus) / modulus;
}

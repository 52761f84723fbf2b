// One module serves every engine. Its kernels come twice: for plain SIMD, and for relaxed SIMD, whose fused
// multiply-add makes products much quicker. An engine without relaxed SIMD would refuse the whole module, so there
// those instructions are overwritten, in functions that are then never called.

/** A module of one function, which runs `f32x4.relaxed_madd` on its argument. */
const RELAXED_PROBE = Uint8Array.from([
  ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  ...[1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b],
  ...[3, 2, 1, 0],
  ...[10, 13, 1, 11, 0, 0x20, 0, 0x20, 0, 0x20, 0, 0xfd, 0x85, 2, 0x0b],
]);
/** `v128.bitselect`, padded to the same three bytes. It has the same type. */
const STAND_IN = [0xfd, 0xd2, 0];
const SECTION_NAME = new TextEncoder().encode('relaxed');
const OFFSET_BYTES = 4;

export const hasRelaxedSimd = () => WebAssembly.validate(RELAXED_PROBE);

/** Appends a custom section with the offsets of the relaxed instructions, and then their number. */
export function withRelaxedOffsets(binary: Uint8Array, offsets: number[]): Uint8Array {
  const table = new Uint8Array(Uint32Array.from([...offsets, offsets.length]).buffer);
  const size = 1 + SECTION_NAME.length + table.length;
  const sizeBytes = [0, 7, 14, 21].map((shift) => ((size >> shift) & 0x7f) | (shift < 21 ? 0x80 : 0));
  const section = [0, ...sizeBytes, SECTION_NAME.length, ...SECTION_NAME, ...table];
  const whole = new Uint8Array(binary.length + section.length);
  whole.set(binary);
  whole.set(section, binary.length);
  return whole;
}

/** Changes the bytes, if it must, into ones that this engine can compile. */
export function adaptBinary<Bytes extends Uint8Array>(binary: Bytes): Bytes {
  if (hasRelaxedSimd()) return binary;
  const view = new DataView(binary.buffer, binary.byteOffset, binary.length);
  const fromEnd = (index: number) => view.getUint32(binary.length - OFFSET_BYTES * (index + 1), true);
  for (let index = fromEnd(0); index > 0; index--) binary.set(STAND_IN, fromEnd(index));
  return binary;
}

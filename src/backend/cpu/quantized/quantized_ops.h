// The vector loops under quantized products. They know nothing of threads or graphs.
#pragma once

#include "backend/cpu/gemm/microkernels.h"

namespace weft::cpu {

/// Packed codes. A strip has as many columns as a vector has lanes, and lies in one piece. Each of its blocks is a few
/// vectors of header, then vectors of 32-bit words. A word holds successive codes of its column, the first lowest. Only
/// a vector of float16 differs: its first half is one step along the depth, and its second half the next.
struct Strips {
  const std::int32_t* data;
  int bits;
  /// For floats: the scales, and the zero points if there is more than one. For integer sums: the zero points, and the
  /// sums of the centred codes.
  int header_vectors;
  Index block_words;
  Index blocks;
  /// From one strip to the next.
  Index stride;
  Index columns;
  /// The zero point, unless the header has those.
  float zero_point = 0;
};

/// How four products of an unsigned and a signed byte are added to a lane.
enum class ByteDot : std::uint8_t {
  Widening,     ///< In 16-bit halves, for which the left operand is widened first.
  SevenBit,     ///< By an instruction that is only exact for codes below 128.
  Instruction,  ///< VNNI, or NEON's dot product.
};

/// The left operand as signed bytes. Where it is widened, each word's even bytes are in place as 16 bits, and its odd
/// ones lie half a row further.
struct ByteRows {
  const std::int32_t* data;
  /// In words.
  Index stride;
  Index count;
  /// For integer sums: each row's sum, and the zero point.
  const std::int32_t* sums = nullptr;
  std::int32_t zero_point = 0;
  /// For 4-bit blocks: each block's scale, and its sum times that.
  const float* scales = nullptr;
};

struct QuantizedOps {
  /// The quickest exact form. `has_seven_bits` says that all codes are below 128, and `allows_instruction` permits the
  /// processor's dot instruction.
  ByteDot (*choose_dot)(bool has_seven_bits, bool allows_instruction);

  /// Extends `range`, the least and the greatest value so far, which includes zero. A NaN in the input ends up in it.
  void (*find_range)(const float* from, Index count, float* range);
  /// Quantizes to uint8, and XORs each code with `flip`, which is 0x80 for int8.
  void (*quantize)(const float* from, Index count, float scale, float zero_point, std::uint8_t flip, std::uint8_t* to);
  /// Copies a row XOR `flip`, fills it up to whole vectors with zeros, and returns its sum as signed bytes.
  std::int32_t (*copy_signed)(const std::uint8_t* from, Index count, std::uint8_t flip, std::int32_t* to);
  /// Rounds blocks of a multiple of 32 floats to bytes. Even elements go to `to`, and odd ones `plane` words further,
  /// to line up with the low and the high nibbles of the 4-bit weights.
  void (*quantize_blocks)(const float* from, Index block, Index blocks, std::int32_t* to, Index plane, float* scales);
  /// Widens a row in place for `ByteDot::Widening`; see `ByteRows`. `words` is a whole number of vectors.
  void (*widen_row)(std::int32_t* row, Index words);

  /// The targets of these two start at the first column of the strips. Without `as_floats`, int32 sums are stored.
  void (*multiply_bytes)(const ByteRows& rows, const Strips& strips, const Target& target, ByteDot dot, bool as_floats);
  void (*multiply_nibbles)(const ByteRows& rows, const Strips& strips, const Target& target, ByteDot dot);
};

/// Products in float32.
struct WideningOps {
  /// For up to `kFewRows` rows, which are as deep as the strips. The codes are widened in registers.
  void (*multiply_few_rows)(const Rows& rows, const Strips& strips, const Target& target);
  /// Dequantizes `words` words along the depth into a panel of floats, whose rows are whole vectors.
  void (*widen)(const Strips& strips, Index first_word, Index words, float* panel);
};

/// Threads share a product in multiples of this many strips, which the width of every tile divides. A single row reads
/// more strips at once, because it takes that many streams to use the memory's full bandwidth.
constexpr Index strip_group(Index rows) { return rows == 1 ? 8 : 4; }

}  // namespace weft::cpu

// The vector loops of Winograd's transforms. Sizes are in floats.
#pragma once

#include "backend/cpu/gemm/microkernels.h"

namespace weft::cpu {

/// A batch of lines for a one-dimensional transform, which acts on each of `length` columns alike. Element j of column
/// c of line i is `data[i * line_stride + j * step + c]`.
struct Lines {
  const float* data;
  Index step;
  Index length;
  Index count = 1;
  Index line_stride = 0;
};

/// Where transformed lines go.
struct LinesOut {
  float* data;
  Index step;
  Index line_stride = 0;
};

struct WinogradKernels {
  /// Evaluates lines of `points` elements. Those outside [first, last) count as zero and are not read, and `in.data`
  /// is element `first`. Whole vectors are stored, in ascending order, so each line spills into what follows it.
  void (*transform_input)(int points, const Lines& in, Index first, Index last, const LinesOut& out);
  /// Interpolates `tile` results from each line, and stores the first `kept` as rows of the target. Each line starts
  /// `line_rows` rows after the one before.
  void (*transform_output)(int points, const Lines& in, int tile, int kept, const Target& target, Index row_step,
                           Index line_rows);
  /// Multiplies each line by a dense matrix of `outputs` rows, whose first `inputs` columns are used.
  void (*transform)(const float* matrix, Index matrix_stride, int outputs, int inputs, const Lines& in,
                    const LinesOut& out);
  /// Like `transform`, for a matrix whose rows hold three or more powers of each point. The rows of opposite points
  /// differ only in sign, which halves the work. Stores whole vectors.
  void (*transform_taps)(int points, const float* matrix, int taps, const Lines& in, const LinesOut& out);
};

}  // namespace weft::cpu

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"

namespace weft::tf {
namespace {

/// Diagonals `lowest` to `highest` of a matrix, packed as rows of equal length, the highest first.
class DiagonalBand {
 public:
  /// The first versions of the ops have only the main diagonal.
  DiagonalBand(OpCall& call, int input) {
    const Ints k = input < call.count() ? call.ints(input) : 0;
    if (k.empty() || k.size() > 2 || k[0] > k.back()) fail("{} is not a range of diagonals", k);
    lowest = k[0];
    highest = k.back();
    if (!call.node().op.ends_with("V3")) return;
    // The first word is for the diagonals above the main one, and the second for those below.
    const std::string_view align = call.choice_attr("align", {"RIGHT_LEFT", "LEFT_RIGHT", "RIGHT_RIGHT", "LEFT_LEFT"});
    upper_at_right_ = align.starts_with("RIGHT");
    lower_at_right_ = align.ends_with("RIGHT");
  }

  Shape packed_shape() const {
    const std::int64_t longest = length(std::clamp<std::int64_t>(0, lowest, highest));
    return lowest == highest ? Shape{longest} : Shape{highest - lowest + 1, longest};
  }

  /// For each position of the matrix, the one in the packed rows, or the reverse. -1 where there is none.
  Tensor positions(bool for_matrix) const {
    const Shape packed = packed_shape();
    const Shape shape = for_matrix ? Shape{rows, columns} : packed;
    require_room(shape.elements(), sizeof(std::int32_t));
    std::vector<std::int32_t> map(shape.elements(), -1);
    for (std::int64_t d = std::max(lowest, 1 - rows); d <= std::min(highest, columns - 1); ++d) {
      const bool at_right = (d < 0 || upper_at_right_) && (d > 0 || lower_at_right_);
      const std::int64_t start = (highest - d) * packed.back() + (at_right ? packed.back() - length(d) : 0);
      for (std::int64_t i = 0; i < length(d); ++i) {
        const std::int64_t cell = (i + std::max<std::int64_t>(-d, 0)) * columns + i + std::max<std::int64_t>(d, 0);
        map[for_matrix ? cell : start + i] = static_cast<std::int32_t>(for_matrix ? start + i : cell);
      }
    }
    return tensor(map, shape);
  }

  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;

 private:
  std::int64_t length(std::int64_t d) const {
    return std::max<std::int64_t>(std::min(rows + std::min<std::int64_t>(d, 0), columns - std::max<std::int64_t>(d, 0)),
                                  0);
  }

  bool upper_at_right_ = false;
  bool lower_at_right_ = false;
};

/// Reads `positions` in the last `axes` axes of `x`.
Tensor pick_or(const Tensor& x, int axes, const Tensor& positions, const Tensor& fallback) {
  const Shape batch = leading_axes(x, axes);
  const Tensor flat = reshape(x, batch.append(x.shape().drop_first(batch.rank()).elements()));
  return where(positions >= 0, gather(flat, positions, -1, 0, OutOfRange::Zero), fallback);
}

Tensor unpack_band(const DiagonalBand& band, const Tensor& diagonals, const Tensor& fallback) {
  const Shape packed = band.packed_shape();
  if (diagonals.shape().drop_first(leading_axes(diagonals, packed.rank()).rank()) != packed) {
    fail("diagonals of shape {} do not fit a {} by {} matrix", diagonals.shape(), band.rows, band.columns);
  }
  return pick_or(diagonals, packed.rank(), band.positions(true), fallback);
}

Tensor padding_value(OpCall& call, int input) {
  return input < call.count() ? call[input] : zeros({}, call[0].dtype());
}

Tensor matrix_diag_op(OpCall& call) {
  DiagonalBand band(call, 1);
  const std::int64_t least_rows = call[0].dim(-1) - std::min<std::int64_t>(band.highest, 0);
  const std::int64_t least_columns = call[0].dim(-1) + std::max<std::int64_t>(band.lowest, 0);
  const std::int64_t rows = call.count() > 1 ? call.integer(2) : -1;
  const std::int64_t columns = call.count() > 1 ? call.integer(3) : -1;
  band.rows = rows < 0 ? least_rows : rows;
  band.columns = columns < 0 ? least_columns : columns;
  if (rows < 0 && columns < 0) band.rows = band.columns = std::max(least_rows, least_columns);
  return unpack_band(band, call[0], padding_value(call, 4));
}

DiagonalBand band_of_input(OpCall& call, int input) {
  DiagonalBand band(call, input);
  band.rows = call[0].dim(-2);
  band.columns = call[0].dim(-1);
  return band;
}

Tensor diag_part_op(const Tensor& x) {
  const Shape half = x.shape().drop_last(x.rank() / 2);
  return reshape(
      linalg::matrix_diag_part(reshape(ensure_shape(x, half.append(half)), {half.elements(), half.elements()})), half);
}

}  // namespace

OpDefs diagonal_ops() {
  static constexpr OpDef kOps[] = {
      {"Diag", diag},
      {"DiagPart", diag_part_op},
      {"MatrixBandPart", +[](OpCall& call) { return linalg::band_part(call[0], call.integer(1), call.integer(2)); }},
      {"MatrixDiag MatrixDiagV2 MatrixDiagV3", matrix_diag_op},
      {"MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3",
       +[](OpCall& call) {
         return pick_or(call[0], 2, band_of_input(call, 1).positions(false), padding_value(call, 2));
       }},
      {"MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3",
       +[](OpCall& call) { return unpack_band(band_of_input(call, 2), call[1], call[0]); }},
  };
  return kOps;
}

}  // namespace weft::tf

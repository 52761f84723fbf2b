#include "backend/cpu/gemm/panels.h"

#include <algorithm>
#include <limits>

#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

/// With fewer columns than lanes, vectors can run along the depth instead of across the columns. This compares the
/// vector operations that each way needs for one row, counting eight to sum the lanes of a result.
bool narrow_is_quicker(Index runs, Index depth, Index columns, Index lanes) {
  return columns < lanes && columns * (runs * ceil_div(depth, lanes) + 8) * 5 < runs * depth * 4;
}

}  // namespace

Panels::Panels(Index runs, Index depth, Index columns, bool may_be_narrow, bool bf16_pairs)
    : kernels_(&simd_table<GemmKernels>()),
      multiply_(bf16_pairs ? kernels_->multiply_pairs : kernels_->multiply),
      runs_(runs),
      depth_(depth),
      columns_(columns),
      narrow_(may_be_narrow && !bf16_pairs && narrow_is_quicker(runs, depth, columns, kernels_->lanes)),
      panel_columns_(narrow_ ? kNarrowColumns : kernels_->panel_vectors * kernels_->lanes),
      // A panel of one vector has too few independent sums to be quick, so such a remainder joins the panel before it.
      count_(std::max<Index>(1, ceil_div(narrow_ ? columns : columns - kernels_->lanes, panel_columns_))),
      column_floats_(runs * (narrow_ ? round_up(depth, kernels_->lanes) : depth)) {}

void Panels::pack_rows(MatrixView matrix, Index rows, Index panel, float* to) const {
  const Span span = columns(panel);
  const Index stride = width(panel);
  const float* from = matrix.from(0, span.begin).data;
  if (matrix.column_stride == 1) return kernels_->copy_rows(from, matrix.row_stride, to, stride, rows, span.size());
  if (span.size() < stride) std::fill_n(to, rows * stride, 0.0F);
  kernels_->transpose(from, matrix.column_stride, to, stride, span.size(), rows);
}

void Panels::pack_narrow(MatrixView matrix, Index panel, float* to) const {
  const Span span = columns(panel);
  const Index lanes = kernels_->lanes;
  for (Index run = 0; run < runs_; ++run) {
    for (Index first = 0; first < depth_; first += lanes) {
      for (Index column = span.begin; column < span.end; ++column) {
        for (Index k = first; k < first + lanes; ++k)
          *to++ = k < depth_ ? *matrix.from(run * depth_ + k, column).data : 0;
      }
    }
  }
}

void Panels::pack(MatrixView matrix, Span panels, float* packed) const {
  if (narrow_) {
    for (Index p = panels.begin; p < panels.end; ++p) pack_narrow(matrix, p, packed + offset(p));
    return;
  }
  // A few rows of every panel at a time, so that the source is read in order.
  const Index batch = matrix.column_stride == 1 ? kPackedRows : 256;
  for (Index row = 0; row < column_floats_; row += batch) {
    for (Index p = panels.begin; p < panels.end; ++p) {
      pack_rows(matrix.from(row, 0), std::min(batch, column_floats_ - row), p, packed + offset(p) + row * width(p));
    }
  }
}

void Panels::pack_all(MatrixView first, Index matrices, Index distance, float* packed, Workers& workers) const {
  const auto cost = static_cast<double>(floats()) / static_cast<double>(count_);
  workers.split(matrices * count_, cost, [&](Index begin, Index end, int) {
    for (Index m = begin / count_; m * count_ < end; ++m) {
      const Span panels{std::max<Index>(begin - m * count_, 0), std::min(end - m * count_, count_)};
      pack({first.data + m * distance, first.row_stride, first.column_stride}, panels, packed + m * floats());
    }
  });
}

void Panels::unpack(const float* packed, float* matrix, Index row_stride, Index column_stride) const {
  const Index lanes = kernels_->lanes;
  for (Index p = 0; p < count_; ++p) {
    const Span span = columns(p);
    const float* const from = packed + offset(p);
    float* const to = matrix + span.begin * column_stride;
    if (narrow_) {
      for (Index row = 0; row < runs_ * depth_; ++row) {
        const Index k = row / depth_ * round_up(depth_, lanes) + row % depth_;
        for (Index c = 0; c < span.size(); ++c) {
          to[row * row_stride + c * column_stride] = from[(k / lanes * span.size() + c) * lanes + k % lanes];
        }
      }
    } else if (column_stride == 1) {
      kernels_->move_rows(from, width(p), to, row_stride, column_floats_, span.size());
    } else {
      kernels_->transpose(from, width(p), to, column_stride, column_floats_, span.size());
    }
  }
}

Fingerprint Panels::layout(Index matrices, Index groups, bool transposed) const {
  return layout_of("panels", {matrices, groups, transposed, runs_ * depth_, columns_, narrow_ ? runs_ : 0});
}

void Panels::multiply(const Rows& rows, const float* packed, Span panels, const Target& target,
                      const float* upcoming) const {
  if (!narrow_) return multiply_part(rows, packed, 0, panels, target, false, upcoming);
  for (Index p = panels.begin; p < panels.end; ++p) {
    kernels_->multiply_narrow(rows, {packed + offset(p), 0, columns(p).size(), nullptr},
                              target.data + (p - panels.begin) * panel_columns_, target.stride);
  }
}

Index Panels::multiply_few_rows(const Rows& rows, const Panel& first, Index distance, Span panels, const Target& target,
                                bool accumulate) const {
  const bool is_plain = rows.row_offsets == nullptr && rows.run_offsets == nullptr && rows.step == 1;
  if (rows.count == 0 || rows.count > kFewRows || !is_plain || multiply_ != kernels_->multiply) return panels.begin;
  const Index whole = panels.size() - (columns(panels.end - 1).size() != panel_columns_);
  return panels.begin + kernels_->multiply_few_rows(rows, first, distance, whole, target, accumulate);
}

void Panels::multiply_part(const Rows& rows, const float* packed, Index first_row, Span panels, const Target& target,
                           bool accumulate, const float* upcoming) const {
  const auto start_of = [&](Index panel) { return packed + offset(panel) + first_row * width(panel); };
  if (upcoming == nullptr) upcoming = start_of(panels.begin);
  const Index left =
      multiply_few_rows(rows, {start_of(panels.begin), panel_columns_}, offset(1), panels, target, accumulate);
  for (Index p = left; p < panels.end; ++p) {
    const Panel panel{start_of(p), width(p), columns(p).size(), p + 1 < panels.end ? start_of(p + 1) : upcoming};
    multiply_(rows, panel, offset_target(target, 0, (p - panels.begin) * panel_columns_), accumulate);
  }
}

void Panels::multiply_unpacked(const Rows& rows, MatrixView matrix, Span panels, const Target& target, bool accumulate,
                               float* scratch) const {
  // Packing pays only if several tiles reuse the copy, and the original is spread too widely to stay in the L1 cache.
  const Index depth = rows.runs * rows.depth;
  const bool in_place = matrix.column_stride == 1 &&
                        (rows.count <= kRowUnit || count_ <= 2 || depth * matrix.row_stride <= kL1Floats / 2);
  const auto target_of = [&](Index panel) { return offset_target(target, 0, (panel - panels.begin) * panel_columns_); };
  if (in_place) {
    const Panel first{matrix.from(0, first_column(panels.begin)).data, matrix.row_stride};
    for (Index p = multiply_few_rows(rows, first, panel_columns_, panels, target, accumulate); p < panels.end; ++p) {
      const float* const original = matrix.from(0, first_column(p)).data;
      multiply_(rows, {original, matrix.row_stride, columns(p).size(), original}, target_of(p), accumulate);
    }
    return;
  }
  const Index group = matrix.column_stride == 1 ? kColumnsPackedTogether / panel_columns_ : 1;
  for (Index p = panels.begin; p < panels.end; p += group) {
    const Span span = columns({p, std::min(p + group, panels.end)});
    const Panels block(1, depth, span.size());
    block.pack(matrix.from(0, span.begin), block.all(), scratch);
    block.multiply_part(rows, scratch, 0, block.all(), target_of(p), accumulate);
  }
}

ProductSplit::ProductSplit(Index row_count, Index depth, const Panels& layout, Index most_rows, int threads,
                           Index repeats)
    : rows(row_count), panels(layout.count()) {
  const Index units = ceil_div(rows, kRowUnit);
  const Index least_row_parts = std::min(units, ceil_div(rows, most_rows));
  row_parts = least_row_parts;
  const double work = static_cast<double>(rows * repeats) * static_cast<double>(depth * layout.widest() * panels);
  const Index team = useful_threads(work, threads);
  if (team == 1) return;

  // Costs are in multiply-adds for each step of the depth. To fetch an operand's element costs about eight.
  constexpr Index kFetchCost = 8;
  Index best = std::numeric_limits<Index>::max();
  for (Index across = 1; across <= std::min(panels, team); ++across) {
    for (Index down = least_row_parts; down <= std::min(units, least_row_parts + team - 1); ++down) {
      const Index height = down > team ? ceil_div(rows, down) : Span::largest(rows, down, kRowUnit);
      const Index width = ceil_div(layout.columns() * ceil_div(panels, across), panels);
      const Index cost = ceil_div(across * down * repeats, team) * (height * width + kFetchCost * (height + width));
      if (cost >= best) continue;
      best = cost;
      row_parts = down;
      column_parts = across;
    }
  }
}

Index cached_rows(Index row_floats, const Panels& panels) {
  // Small weights stay in the L1 cache together with a few rows. Large ones are streamed from memory, once for each
  // block of as many rows as the L2 cache holds.
  const Index budget = panels.floats() <= kL1Floats / 2 ? kL1Floats / 2 : kL2Floats / 2;
  const Index floats = row_floats + (panels.floats() <= kL2Floats / 2 ? panels.columns() : 0);
  return std::max(4 * kRowUnit, budget / floats / (2 * kRowUnit) * (2 * kRowUnit));
}

}  // namespace weft::cpu

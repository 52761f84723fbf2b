// The gradient of a convolution for its input (the transposed convolution), for any stride and dilation.
#include <algorithm>

#include "backend/cpu/convolution/convolutions.h"
#include "backend/cpu/convolution/depthwise_microkernels.h"
#include "backend/cpu/gemm/panels.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

/// Multiplies each pixel of dy by all taps, and adds each product to the pixel of the result under that tap (col2im).
/// So no work goes to the zeros that a stride puts between pixels. Each task owns a band of rows of the result, and so
/// needs no lock.
class ScatteredProducts final : public Algorithm {
 public:
  ScatteredProducts(const ConvShape& shape, const AlgorithmOptions& options)
      : shape_(shape),
        per_channel_(shape.is_depthwise() && shape.group_outputs() == 1),
        panels_(1, shape.group_outputs(), shape.width.taps * shape.group_inputs(),
                options.plan.allows("narrow_product")),
        block_rows_(std::clamp<Index>(4 * kRowUnit / shape.width.output, 1, shape.height.output)),
        block_width_(std::min(shape.width.output, 8 * kRowUnit)) {
    const Index planes = shape.batch * shape.depth.input;
    const Index cached = ceil_div(shape.height.input * shape.width.input * shape.inputs, kL2Floats / 2);
    const Index team = useful_threads(shape.multiply_adds(), options.plan.threads);
    bands_ = std::min(shape.height.input, planes >= team ? cached : round_up(cached, team));
    needs.name = "scattered products";
    needs.finishes_in_registers = false;
    if (per_channel_) return;
    needs.prepared_floats = checked_floats({shape.depth.taps, shape.height.taps, shape.groups, panels_.floats()});
    needs.layout =
        layout_of("scattered", {}).add(panels_.layout(shape.depth.taps * shape.height.taps, shape.groups, true));
    needs.thread_floats = block_rows_ * block_width_ * panels_.columns();
  }

  /// One matrix for each filter row and group, whose columns are the taps and channels of that row.
  void prepare(const float* filter, float* prepared, Workers& workers) const override {
    const Index filter_rows = shape_.depth.taps * shape_.height.taps;
    const Index row_floats = panels_.columns() * shape_.outputs;
    for (Index group = 0; group < shape_.groups; ++group) {
      panels_.pack_all({filter + group * shape_.group_outputs(), 1, shape_.outputs}, filter_rows, row_floats,
                       prepared + group * filter_rows * panels_.floats(), workers);
    }
  }

  void run(const AlgorithmCall& call) const override {
    const Index tasks = shape_.batch * shape_.depth.input * bands_;
    call.workers().split(
        tasks, shape_.multiply_adds() / 4 / static_cast<double>(tasks), [&](Index begin, Index end, int thread) {
          for (Index task = begin; task < end; ++task) {
            run_band(call, task / bands_, Span::part(shape_.height.input, bands_, task % bands_), call.scratch(thread));
          }
        });
  }

 private:
  /// A rectangle of dy, and one row of the filter.
  struct Block {
    const float* dy;  ///< The plane.
    Span rows;
    Span columns;
    Index kz;
    Index ky;
  };

  void run_band(const AlgorithmCall& call, Index plane, Span band, float* scratch) const {
    const Index first_pixel = (plane * shape_.height.input + band.begin) * shape_.width.input;
    const Index pixels = band.size() * shape_.width.input;
    const Target target = call.output.at(plane * shape_.height.input * shape_.width.input);
    const Index batch = target.stride == shape_.inputs ? pixels : 1;
    for (Index p = 0; p < pixels; p += batch)
      std::fill_n(call.output.at(first_pixel + p).data, batch * shape_.inputs, 0.0F);

    const Index z = plane % shape_.depth.input;
    for (Index kz = 0; kz < shape_.depth.taps; ++kz) {
      const Span source = shape_.depth.outputs_reading(kz, {z, z + 1});
      if (source.size() == 0) continue;
      const Index source_plane = plane / shape_.depth.input * shape_.depth.output + source.begin;
      const float* dy = call.left + source_plane * shape_.height.output * shape_.width.output * shape_.outputs;
      for (Index ky = 0; ky < shape_.height.taps; ++ky) {
        const Span rows = shape_.height.outputs_reading(ky, band);
        for (Index y = rows.begin; y < rows.end; y += block_rows_) {
          for (Index x = 0; x < shape_.width.output; x += block_width_) {
            const Block block{dy,
                              {y, std::min(y + block_rows_, rows.end)},
                              {x, std::min(x + block_width_, shape_.width.output)},
                              kz,
                              ky};
            add_block(call.right, block, target, scratch);
          }
        }
      }
    }
    call.output.complete(first_pixel, pixels, 0, shape_.inputs);
  }

  void add_block(const float* filter, const Block& block, const Target& plane, float* scratch) const {
    const Index filter_row = block.kz * shape_.height.taps + block.ky;
    const float* const dy = block.dy + (block.rows.begin * shape_.width.output + block.columns.begin) * shape_.outputs;
    if (per_channel_) {
      const float* weights = filter + filter_row * shape_.width.taps * shape_.outputs;
      for (Index kx = 0; kx < shape_.width.taps; ++kx) {
        scatter({dy, shape_.outputs}, weights + kx * shape_.outputs, block, kx, shape_.inputs, plane);
      }
      return;
    }
    const Index channels = shape_.group_inputs();
    for (Index group = 0; group < shape_.groups; ++group) {
      const Rows rows{dy + group * shape_.group_outputs(), block.rows.size() * block.columns.size(),
                      shape_.group_outputs(), shape_.outputs};
      const float* packed = filter + (group * shape_.depth.taps * shape_.height.taps + filter_row) * panels_.floats();
      panels_.multiply(rows, packed, panels_.all(), {.data = scratch, .stride = panels_.columns()});
      for (Index kx = 0; kx < shape_.width.taps; ++kx) {
        scatter({scratch + kx * channels, panels_.columns()}, nullptr, block, kx, channels,
                offset_target(plane, 0, group * channels));
      }
    }
  }

  /// Adds what one tap gives for each pixel of a block.
  void scatter(StridedRows products, const float* weights, const Block& block, Index kx, Index channels,
               const Target& plane) const {
    const Span columns = block.columns;
    const Span inside = shape_.width.outputs_inside(kx);
    const Index first = std::max(inside.begin, columns.begin);
    const Index count = std::min(inside.end, columns.end) - first;
    for (Index y = block.rows.begin; y < block.rows.end && count > 0; ++y) {
      const Index from = (y - block.rows.begin) * columns.size() + first - columns.begin;
      const Index to = shape_.height.position(y, block.ky) * shape_.width.input + shape_.width.position(first, kx);
      simd_table<DepthwiseKernels>().add_rows({products.data + from * products.stride, products.stride}, weights,
                                              plane.data + to * plane.stride, shape_.width.stride * plane.stride, count,
                                              channels);
    }
  }

  ConvShape shape_;
  bool per_channel_;
  Panels panels_;
  Index block_rows_;
  Index block_width_;
  Index bands_;
};

}  // namespace

AlgorithmPtr make_scattered_products(const ConvShape& shape, const AlgorithmOptions& options) {
  return std::make_unique<ScatteredProducts>(shape, options);
}

}  // namespace weft::cpu

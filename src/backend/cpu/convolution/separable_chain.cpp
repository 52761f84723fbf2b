#include "backend/cpu/convolution/separable_chain.h"

#include <algorithm>
#include <optional>

#include "backend/cpu/convolution/depthwise_convolution.h"
#include "backend/cpu/gemm/panels.h"
#include "backend/cpu/simd/simd_target.h"
#include "core/weight_store.h"

namespace weft::cpu {
namespace {

/// The layout that a pointwise convolution also uses outside a chain, so that plans share its packed weights.
WeightLayout layout_for(const Panels& panels) {
  return {.key = panels.layout(1, 1, false),
          .bytes = static_cast<std::size_t>(panels.floats()) * sizeof(float),
          .pack =
              [panels](const void* plain, void* packed) {
                panels.pack({static_cast<const float*>(plain), panels.columns()}, panels.all(),
                            static_cast<float*>(packed));
              },
          .unpack =
              [panels](const void* packed, void* plain) {
                panels.unpack(static_cast<const float*>(packed), static_cast<float*>(plain), panels.columns());
              }};
}

/// A pointwise convolution in a chain.
class PointwiseLink {
 public:
  PointwiseLink(const KernelSpec& spec, int first_input)
      : inputs_(spec.operand(0).shape.back()),
        panels_(1, inputs_, spec.anchor().shape().back(), spec.options.allows("narrow_product")),
        stage_(spec, !panels_.narrow()),
        packed_(pack_weights(*constant_weights(spec), layout_for(panels_))),
        first_input_(first_input) {}

  void describe(KernelTraits& traits) const {
    traits.absorbed_inputs.push_back(first_input_ + 1);
    traits.prepared_weights.push_back(packed_);
  }
  Index inputs() const { return inputs_; }
  Index outputs() const { return panels_.columns(); }
  Output bind(const KernelCall& call, float* data, Index stride) const {
    return stage_.bind(call.inputs + first_input_, data, stride);
  }

  void run(StridedRows input, Span pixels, const Output& output, const Target& target) const {
    panels_.multiply({input.data, pixels.size(), inputs_, input.stride}, packed_->data<float>(), panels_.all(), target);
    output.complete(target, pixels.begin, pixels.size(), 0, outputs());
  }

 private:
  Index inputs_;
  Panels panels_;
  OutputStage stage_;
  BufferPtr packed_;
  int first_input_;
};

class SeparableChain final : public Kernel {
 public:
  SeparableChain(const KernelSpec* expand, const KernelSpec& depthwise, const KernelSpec* project)
      : shape_(ConvShape::of(depthwise)),
        stage_(depthwise, true),
        first_input_(expand != nullptr ? static_cast<int>(expand->step.inputs.size()) : 0),
        team_(std::min<Index>(shape_.output_rows(),
                              useful_threads(4 * shape_.multiply_adds(), depthwise.options.threads))) {
    if (expand != nullptr) {
      expand_.emplace(*expand, 0);
      expand_->describe(traits);
      traits.absorbed_inputs.push_back(first_input_);
    }
    if (project != nullptr) {
      const int first = first_input_ + static_cast<int>(depthwise.step.inputs.size());
      project_.emplace(*project, first);
      project_->describe(traits);
      traits.absorbed_inputs.push_back(first);
    }
    strip_rows_ = choose_strip_rows();
    const Index step = strip_rows_ * shape_.height.stride;
    ring_rows_ = expand_ ? round_up(step - shape_.height.stride + shape_.height.window(), step) : 0;
    strip_floats_ = project_ ? round_up(strip_rows_ * shape_.width.output * shape_.outputs, kLineFloats) : 0;
    const Index ring_floats = checked_floats({ring_rows_, shape_.width.input, shape_.inputs});

    traits.algorithm = "separable chain";
    traits.strided_input = true;
    traits.strided_output = true;
    traits.thread_scratch_bytes =
        static_cast<std::size_t>(filter_row_floats(shape_) + strip_floats_ + ring_floats) * sizeof(float);
  }

  void run(const KernelCall& call) const override {
    // Neighbouring bands both compute the expanded rows that they share, so with an expansion there is only one band
    // for each thread.
    const Index bands =
        expand_ || team_ == 1 ? team_ : std::min(4 * team_, ceil_div(shape_.output_rows(), strip_rows_));
    const Index tasks = std::max(team_, bands / team_ * team_);
    call.workers.run(tasks, [&](Index task, int thread) {
      const Span rows = Span::part(shape_.output_rows(), tasks, task);
      const Index height = shape_.height.output;
      for (Index image = rows.begin / height; image * height < rows.end; ++image) {
        run_band(call, image,
                 {std::max<Index>(rows.begin - image * height, 0), std::min(rows.end - image * height, height)},
                 call.scratch(thread));
      }
    });
  }

 private:
  /// As few rows as keep the products' tiles nearly full.
  Index choose_strip_rows() const {
    const Index width = shape_.width.output;
    Index rows = ceil_div(2 * kRowUnit, width);
    while (rows * width % (kRowUnit / 2) != 0 && rows * width < 4 * kRowUnit) ++rows;
    return std::min(rows, shape_.height.output);
  }

  /// A ring buffer of the rows that the first pointwise convolution has computed, and the depthwise one still needs.
  struct Ring {
    float* data;
    Index row_floats;
    Index rows;
    Index origin;  ///< A row that takes the first slot, no later than any that is used.
    Index filled;

    Index slot(Index row) const { return (row - origin) % rows; }
  };

  Span rows_read(Span rows) const {
    const ConvAxis& height = shape_.height;
    return {height.position(rows.begin, 0), height.position(rows.end - 1, height.taps - 1) + 1};
  }

  void expand_rows(const KernelCall& call, Index image, Span needed, Ring& ring) const {
    const Index width = shape_.width.input;
    const Index stride = call.input_stride(expand_->inputs());
    const Output output = expand_->bind(call, nullptr, 0);
    const Index last = std::min(needed.end, shape_.height.input);
    for (Index row = std::max(ring.filled, needed.begin); row < last; row = ring.filled) {
      ring.filled = std::min(last, row + ring.rows - ring.slot(row));
      const Span pixels{(image * shape_.height.input + row) * width,
                        (image * shape_.height.input + ring.filled) * width};
      expand_->run({call.input(0) + pixels.begin * stride, stride}, pixels, output,
                   output.in_scratch(ring.data + ring.slot(row) * ring.row_floats, shape_.inputs, pixels.begin));
    }
  }

  void run_band(const KernelCall& call, Index image, Span band, float* scratch) const {
    const DepthwiseKernels& kernels = simd_table<DepthwiseKernels>();
    const Index width = shape_.width.output;
    const Index channels = shape_.outputs;
    auto* const filter_rows = reinterpret_cast<FilterRow*>(scratch);
    float* const strip = scratch + filter_row_floats(shape_);
    // The origin is such that the first strip's rows end where the ring does. The new rows of each later strip then
    // never wrap around.
    Ring ring{strip + strip_floats_, shape_.width.input * channels, ring_rows_,
              rows_read({band.begin, band.begin + strip_rows_}).end - ring_rows_, 0};
    DepthwiseRow row = depthwise_row(shape_, filter_rows, expand_ ? channels : call.input_stride(channels));
    const Output filtered = stage_.bind(call.inputs + first_input_, call.output(), call.output_stride(channels));
    const Output result =
        project_ ? project_->bind(call, call.output(), call.output_stride(project_->outputs())) : filtered;
    const float* const weights = call.input(first_input_ + 1);

    for (Index top = band.begin; top < band.end; top += strip_rows_) {
      const Span rows{top, std::min(top + strip_rows_, band.end)};
      if (expand_) expand_rows(call, image, rows_read(rows), ring);
      const Span pixels{(image * shape_.height.output + rows.begin) * width,
                        (image * shape_.height.output + rows.end) * width};
      const Target target = project_ ? filtered.in_scratch(strip, channels, pixels.begin) : filtered.at(pixels.begin);
      for (Index y = rows.begin; y < rows.end; ++y) {
        row.row_count = 0;
        for (Index tap = 0; tap < shape_.height.taps; ++tap) {
          const Index source = shape_.height.position(y, tap);
          if (!shape_.height.contains(source)) continue;
          const float* input =
              expand_ ? ring.data + ring.slot(source) * ring.row_floats
                      : call.input(0) + (image * shape_.height.input + source) * shape_.width.input * row.input_stride;
          filter_rows[row.row_count++] = {input, weights + tap * shape_.width.taps * channels};
        }
        kernels.convolve_row(row, offset_target(target, (y - top) * width, 0));
      }
      filtered.complete(target, pixels.begin, pixels.size(), 0, channels);
      if (project_) project_->run({strip, channels}, pixels, result, result.at(pixels.begin));
    }
  }

  ConvShape shape_;
  OutputStage stage_;
  int first_input_;
  Index team_;
  std::optional<PointwiseLink> expand_;
  std::optional<PointwiseLink> project_;
  Index strip_rows_;
  Index ring_rows_;
  Index strip_floats_;
};

}  // namespace

KernelPtr make_separable_chain(const plan::Schedule& schedule, std::span<const int> steps, const PlanOptions& options) {
  std::vector<KernelSpec> specs;
  for (const int step : steps) specs.push_back({schedule, schedule.steps[step], options});
  const bool expands = ConvShape::of(specs[0]).is_pointwise();
  const std::size_t middle = expands ? 1 : 0;
  return std::make_unique<SeparableChain>(expands ? specs.data() : nullptr, specs[middle],
                                          middle + 1 < specs.size() ? &specs.back() : nullptr);
}

}  // namespace weft::cpu

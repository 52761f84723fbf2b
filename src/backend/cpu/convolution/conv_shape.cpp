#include "backend/cpu/convolution/conv_shape.h"

#include <algorithm>

namespace weft::cpu {

Span ConvAxis::outputs_reading(Index tap, Span range) const {
  const auto first_reaching = [&](Index at) {
    return std::min(output, ceil_div(std::max<Index>(at - position(0, tap), 0), stride));
  };
  return {first_reaching(range.begin), first_reaching(range.end)};
}

ConvShape ConvShape::of(const Shape& input, const Shape& output, const ConvAttrs& attrs) {
  const Window& window = attrs.window;
  const auto axis = [&](int from_end) -> ConvAxis {
    const int i = input.rank() - 2 - from_end;
    if (i < 0) return {};
    return {input[i + 1], output[i + 1], window.size[i], window.stride[i], window.dilation[i], window.pad[i]};
  };
  return {input[0], axis(3), axis(2), axis(1), input.back(), output.back(), attrs.groups};
}

ConvShape ConvShape::of(const KernelSpec& spec) {
  return of(spec.operand(0).shape, spec.anchor().shape(), spec.anchor().as<ConvAttrs>());
}

PaddedInput::PaddedInput(const ConvShape& shape)
    : shape_(shape),
      is_copy_(shape.depth.is_padded() || shape.height.is_padded() || shape.width.is_padded()),
      depth_(is_copy_ ? shape.depth.extent() : shape.depth.input),
      height_(is_copy_ ? shape.height.extent() : shape.height.input),
      width_(is_copy_ ? shape.width.extent() : shape.width.input) {
  checked_floats({shape.batch, depth_, height_, width_, shape.inputs});
}

Index PaddedInput::window_start(Index output_pixel) const {
  const Index row = output_pixel / shape_.width.output;
  const Index plane = row / shape_.height.output;
  const Index z = plane / shape_.depth.output * depth_ + plane % shape_.depth.output * shape_.depth.stride;
  const Index y = z * height_ + row % shape_.height.output * shape_.height.stride;
  return y * width_ + output_pixel % shape_.width.output * shape_.width.stride;
}

Index PaddedInput::tap_offset(Index tap) const {
  const Index row = tap / shape_.width.taps;
  const Index y =
      row / shape_.height.taps * shape_.depth.dilation * height_ + row % shape_.height.taps * shape_.height.dilation;
  return y * width_ + tap % shape_.width.taps * shape_.width.dilation;
}

Span PaddedInput::pixels_read(Span output_pixels) const {
  return {window_start(output_pixels.begin), window_start(output_pixels.end - 1) + tap_offset(shape_.taps() - 1) + 1};
}

void PaddedInput::window_offsets(Span output_pixels, Index* offsets) const {
  const Index origin = window_start(output_pixels.begin);
  const Index step = shape_.width.stride * shape_.inputs;
  for (Index pixel = output_pixels.begin; pixel < output_pixels.end;) {
    const Index row_end = std::min(output_pixels.end, round_up(pixel + 1, shape_.width.output));
    for (Index offset = (window_start(pixel) - origin) * shape_.inputs; pixel < row_end; ++pixel, offset += step) {
      *offsets++ = offset;
    }
  }
}

void PaddedInput::copy(const float* input, Index input_stride, Span pixels, float* to) const {
  const Index channels = shape_.inputs;
  for (Index row = pixels.begin / width_; row * width_ < pixels.end; ++row) {
    const Index plane = row / height_;
    const Index z = plane % depth_ - shape_.depth.pad;
    const Index y = row % height_ - shape_.height.pad;
    // These are in the input's own coordinates.
    const Index begin = std::max<Index>(pixels.begin - row * width_, 0) - shape_.width.pad;
    const Index end = std::min(pixels.end - row * width_, width_) - shape_.width.pad;
    const Index first = shape_.depth.contains(z) && shape_.height.contains(y) ? std::clamp<Index>(0, begin, end) : end;
    const Index last = std::clamp(shape_.width.input, first, end);

    to = std::fill_n(to, (first - begin) * channels, 0.0F);
    const Index source = ((plane / depth_ * shape_.depth.input + z) * shape_.height.input + y) * shape_.width.input;
    const Index batch = input_stride == channels ? last - first : 1;
    for (Index x = first; x < last; x += batch)
      to = std::copy_n(input + (source + x) * input_stride, batch * channels, to);
    to = std::fill_n(to, (end - last) * channels, 0.0F);
  }
}

void PaddedInput::copy_all(const float* input, Index input_stride, float* to, Workers& workers) const {
  workers.split(pixels(), static_cast<double>(shape_.inputs), [&](Index begin, Index end, int) {
    copy(input, input_stride, {begin, end}, to + begin * shape_.inputs);
  });
}

}  // namespace weft::cpu

// Convolution and its gradients: products whose factors are read in place, or loops over the window if depthwise.
#include "backend/webgpu/kernels/product.h"
#include "backend/webgpu/kernels/teams.h"
#include "backend/webgpu/kernels/window.h"

namespace weft::webgpu {
namespace {

class Convolution {
 public:
  explicit Convolution(const Kernel& kernel)
      : kernel_(kernel),
        shader_(kernel),
        prim_(kernel.node().prim),
        x_(prim_ == Prim::ConvGradInput ? kernel.node().shape() : kernel.input_shape(0)),
        y_(prim_ == Prim::Conv ? kernel.node().shape() : kernel.input_shape(prim_ == Prim::ConvGradInput ? 0 : 1)),
        groups_(kernel.node().as<ConvAttrs>().groups),
        inputs_(x_.back() / groups_),
        outputs_(y_.back() / groups_),
        window_(add_window(shader_, kernel.node().as<ConvAttrs>().window, x_, y_)) {
    shader_.set("inputs", inputs_).set("outputs", outputs_).set("x_channels", x_.back()).set("y_channels", y_.back());
  }

  void lower() {
    const bool depthwise = inputs_ == 1 && groups_ > 1;
    if (prim_ == Prim::Conv) return depthwise ? depthwise_forward() : forward();
    if (prim_ == Prim::ConvGradInput) return depthwise ? depthwise_input_gradient() : input_gradient();
    depthwise ? depthwise_filter_gradient() : filter_gradient();
  }

 private:
  using Vectors = Factor::Vectors;

  std::int64_t y_pixels() const { return y_.drop_last(1).elements(); }

  /// The windows of x, as a matrix of output pixels by taps and channels.
  Factor patches(const char* pixel, const char* entry, Vectors direction) {
    shader_.set("pixel", pixel).set("entry", entry);
    const std::string locate = shader_.expand(R"(
  let pixel = source_pixel($pixel, $entry / $inputs);
  return select(pixel * $x_channels + batch * $inputs + $entry % $inputs, $outside, pixel == $outside);)");
    return {kernel_.input(0),
            window_.pointwise ? shader_.expand("return $pixel * $x_channels + batch * $inputs + $entry;") : locate,
            vectors_if(inputs_, direction), window_.padded};
  }

  /// The filter or dy, as a matrix whose columns are a group's output channels.
  Factor output_columns() const {
    return {kernel_.input(1), shader_.expand("return k * $y_channels + batch * $outputs + line;"),
            vectors_if(outputs_, Vectors::AcrossLines)};
  }

  void forward() {
    multiply(shader_, {groups_, y_pixels(), outputs_, window_.taps * inputs_, patches("line", "k", Vectors::AlongDepth),
                       output_columns(), outputs_, y_.back()});
  }

  void filter_gradient() {
    multiply(shader_, {groups_, window_.taps * inputs_, outputs_, y_pixels(),
                       patches("k", "line", Vectors::AcrossLines), output_columns(), outputs_, y_.back()});
  }

  void input_gradient() {
    const Vectors vectors = vectors_if(outputs_, Vectors::AlongDepth);
    const Factor dy{kernel_.input(0), shader_.expand(R"(
  let pixel = result_pixel(line, k / $outputs);
  return select(pixel * $y_channels + batch * $outputs + k % $outputs, $outside, pixel == $outside);)"),
                    vectors, !window_.pointwise};
    const Factor filter{
        kernel_.input(1),
        shader_.expand("return (k / $outputs * $inputs + line) * $y_channels + batch * $outputs + k % $outputs;"),
        vectors};
    multiply(shader_,
             {groups_, x_.drop_last(1).elements(), inputs_, window_.taps * outputs_, dy, filter, inputs_, x_.back()});
  }

  int depthwise_width() {
    const int width = outputs_ == 1 && prim_ != Prim::ConvGradFilter ? width_for(groups_) : 1;
    shader_.set("first", shader_.reader(kernel_.input(0), width))
        .set("second", shader_.reader(kernel_.input(1), width));
    return width;
  }

  // Selecting, unlike branching, lets the loads of all taps be in flight at once.
  void depthwise_forward() {
    map_elements(shader_, depthwise_width(), R"(
  let channel = i % $y_channels;
  var total = $V();
  for (var tap = 0u; tap < $taps; tap++) {
    let pixel = source_pixel(i / $y_channels, tap);
    let value = $first(select(pixel, 0u, pixel == $outside) * $x_channels + channel / $outputs);
    total += select(value, $V(), pixel == $outside) * $second(tap * $y_channels + channel);
  }
  return total;)");
  }

  void depthwise_input_gradient() {
    map_elements(shader_, depthwise_width(), R"(
  let start = i % $x_channels * $outputs;
  var total = $V();
  for (var tap = 0u; tap < $taps; tap++) {
    let pixel = result_pixel(i / $x_channels, tap);
    for (var channel = start; pixel != $outside && channel < start + $outputs; channel++) {
      total += $first(pixel * $y_channels + channel) * $second(tap * $y_channels + channel);
    }
  }
  return total;)");
  }

  void depthwise_filter_gradient() {
    depthwise_width();
    shader_.add(R"(fn term(line: u32, j: u32) -> f32 {
  let channel = line % $y_channels;
  let pixel = source_pixel(j, line / $y_channels);
  if (pixel == $outside) { return 0.0; }
  return $first(pixel * $x_channels + channel / $outputs) * $second(j * $y_channels + channel);
})");
    reduce_terms(shader_, {{kernel_.node().type.elements(), y_pixels(), false}});
  }

  const Kernel& kernel_;
  Shader shader_;
  Prim prim_;
  const Shape& x_;
  const Shape& y_;
  /// `inputs_` and `outputs_` are the channels of one group.
  std::int64_t groups_, inputs_, outputs_;
  WindowFacts window_;
};

}  // namespace

void lower_convolution(const Kernel& kernel) {
  kernel.has_empty_input() ? lower_region(kernel) : Convolution(kernel).lower();
}

}  // namespace weft::webgpu

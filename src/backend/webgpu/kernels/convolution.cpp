// Convolution and its gradients: products whose factors are read in place.
#include "backend/webgpu/kernels/product.h"

namespace weft::webgpu {
namespace {

class Convolution {
 public:
  Convolution(const Kernel& kernel, const ConvShapes& shapes)
      : kernel_(kernel),
        shader_(kernel),
        x_(shapes.x),
        y_(shapes.y),
        groups_(shapes.groups),
        inputs_(shapes.group_inputs),
        outputs_(shapes.group_outputs),
        window_(define_window(shader_, kernel.node().as<ConvAttrs>().window, x_, y_)) {
    shader_.set("inputs", inputs_).set("outputs", outputs_).set("x_channels", x_.back()).set("y_channels", y_.back());
  }

  void lower() {
    if (kernel_.node().is(Prim::Conv)) return forward();
    kernel_.node().is(Prim::ConvGradInput) ? input_gradient() : filter_gradient();
  }

 private:
  using Vectors = Factor::Vectors;

  std::int64_t y_pixels() const { return y_.drop_last(1).elements(); }

  /// The windows of x, as a matrix of output pixels by taps and channels.
  Factor patches(const char* pixel, const char* entry, Vectors direction) {
    shader_.set("pixel", pixel).set("entry", entry);
    const std::string locate = shader_.expand(R"(
  let at = tap_source($pixel, $entry / $inputs) * $x_channels + batch * $inputs + $entry % $inputs;
  return select(OUTSIDE, at, tap_is_inside($pixel, $entry / $inputs));)");
    return {kernel_.input(0), locate, vectors_if(inputs_, direction), window_.padded};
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
  let at = tap_reader(line, k / $outputs) * $y_channels + batch * $outputs + k % $outputs;
  return select(OUTSIDE, at, tap_has_reader(line, k / $outputs));)"),
                    vectors, true};
    const Factor filter{
        kernel_.input(1),
        shader_.expand("return (k / $outputs * $inputs + line) * $y_channels + batch * $outputs + k % $outputs;"),
        vectors};
    multiply(shader_,
             {groups_, x_.drop_last(1).elements(), inputs_, window_.taps * outputs_, dy, filter, inputs_, x_.back()});
  }

  const Kernel& kernel_;
  Shader shader_;
  const Shape& x_;
  const Shape& y_;
  /// `inputs_` and `outputs_` are the channels of one group.
  std::int64_t groups_, inputs_, outputs_;
  WindowFacts window_;
};

}  // namespace

void lower_convolution(const Kernel& kernel) {
  const ConvShapes shapes(kernel.out, kernel.task);
  if (shapes.group_inputs == 1 && shapes.groups > 1) return emit_direct_convolution(kernel.out, kernel.task);
  Convolution(kernel, shapes).lower();
}

}  // namespace weft::webgpu

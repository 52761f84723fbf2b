// Convolution and its transpose, read straight from the image. GLSL compilers hoist little out of loops, so the loop
// over each axis computes only that axis's term of an address.
#include "backend/webgl/kernels/kernels.h"
#include "backend/webgl/kernels/tiles.h"
#include "plan/constants.h"

namespace weft::webgl {
namespace {

/// The distance between rows that meet the same taps of a strided convolution's transpose, or 0 if there is none.
std::int64_t period_of_taps(const Window& window, const Shape& x) {
  if (window.dilation != Window{}.dilation) return 0;
  if (x[1] % window.stride[0] == 0) return window.stride[0] * x.slice(2, x.rank() - 1).elements();
  return x[0] >= 4 ? x.slice(1, x.rank() - 1).elements() : 0;
}

/// The channels of each texel that are not known to be zero. A picture is padded from one or three.
int used_lanes(const DrawEmitter& out, const Task& task) {
  const GraphNode& pad = out[task.operands[0].value];
  if (!pad.is(Prim::Pad) || pad.shape().back() != 4 || out.operand_shape(task, 0).back() != 4) return 4;
  const bool appends_zeros = pad.as<PadAttrs>().begin.back() == 0 && pad.as<PadAttrs>().step.back() == 1 &&
                             plan::scalar_of(out[pad.inputs[1]]) == 0.0F;
  return appends_zeros ? static_cast<int>(out[pad.inputs[0]].shape().back()) : 4;
}

/// Each pixel of the result gathers through the window. A fragment fetches from several *sources*, which are pixels of
/// the operand. Usually each of its rows has its own. But if its rows lie below each other in the image, their windows
/// overlap: the taps of a column are then unrolled, and share their sources.
class WindowProduct {
 public:
  WindowProduct(DrawEmitter& out, const Task& task, const ConvShapes& shapes)
      : window_(out.node(task).as<ConvAttrs>().window),
        shapes_(shapes),
        is_transposed_(out.node(task).is(Prim::ConvGradInput)),
        from_(is_transposed_ ? shapes.y : shapes.x),
        to_(is_transposed_ ? shapes.x : shapes.y),
        axes_(from_.rank() - 2),
        lanes_(is_transposed_ ? 4 : used_lanes(out, task)),
        is_depthwise_(shapes.group_inputs == 1),
        skips_(is_transposed_ && window_.stride != Window{}.stride),
        period_(skips_ ? period_of_taps(window_, to_) : 0),
        shares_(shares_sources(out.limits.targets)),
        tiles_(out, task,
               {1, to_.drop_last(1).elements(), to_.back(), is_depthwise_ ? 1 : from_.back() / shapes.groups / 4,
                is_depthwise_ ? 1 : shapes.taps, shares_ ? to_[2] : period_}),
        source_(tiles_.source),
        image_(out, source_, task.operands[0].value, from_.drop_first(axes_).elements() / 4,
               TexelReader::Needs::OneRunToABlock),
        filter_(out, source_, task.operands[1].value, 1, TexelReader::Needs::Plain),
        sources_(shares_ ? (tiles_.rows - 1) * window_.stride[0] + window_.size[0] : tiles_.rows) {}

  void draw() {
    source_.set_size("channels", from_.back() / 4).set_size("filters", shapes_.y.back() / 4);
    source_.set_size("tap_size", shapes_.group_inputs * shapes_.y.back() / 4);
    std::string text = find_group() + find_corners() + "uint tap0 = 0u;\n";
    for (int axis = 0; axis < axes_; ++axis) text += open_loop(axis);
    tiles_.draw(text + multiply() + std::string(axes_, '}'));
  }

 private:
  bool shares_sources(int rows) const {
    const int size = window_.size[0], most_size = is_depthwise_ ? 7 : 3;
    if (axes_ != 2 || skips_ || window_.dilation[0] > 1 || size <= window_.stride[0] || size > most_size) return false;
    // The rows of a fragment must be in one image, and the rows of padding must not cost more than sharing saves.
    const std::int64_t padded = round_up(to_[1], rows);
    return padded == to_[1] || (to_[0] == 1 && padded * 10 <= to_[1] * (is_depthwise_ ? 20 : 13));
  }

  /// How many of the sources have a position of their own along the axis.
  int corners(int axis) const { return !shares_ ? tiles_.rows : axis == 0 ? sources_ : 1; }

  std::string find_group() {
    if (is_depthwise_) return "uint channel = column, weights = column;\n";
    source_.set_size("given", from_.back() / shapes_.groups / 4).set_size("made", to_.back() / shapes_.groups / 4);
    return source_.expand("uint set = column / $made, channel = set * $given, weights = ") +
           source_.expand(is_transposed_ ? "(column - set * $made) * 4u * $filters + channel;\n" : "column;\n");
  }

  // Declares `image_J`, and `cornerA_J`, where tap 0 of source J lies along axis A.
  std::string find_corners() {
    const int count = shares_ ? 1 : tiles_.rows;
    std::string text =
        tiles_.repeat(count, [](int) { return "uint image_$j = row + uint($j) * $spacing, outer_$j;\n"; });
    for (int axis = axes_ - 1; axis >= 0; --axis) {
      const int flip = shares_ && axis == 0 ? window_.size[0] - 1 : 0;
      source_.set("n", std::to_string(axis)).set_size("length", to_[axis + 1]);
      source_.set_size("scale", is_transposed_ ? 1 : window_.stride[axis]);
      source_.set_size("shift", is_transposed_ ? window_.pad[axis] - flip : -window_.pad[axis]);
      text += tiles_.repeat(count, [](int) {
        return R"(outer_$j = image_$j / $length;
uint corner${n}_$j = (image_$j - outer_$j * $length) * $scale + $shift;
image_$j = outer_$j;
)";
      });
    }
    return text;
  }

  // For each source, an axis of lines gives `lineA_J` and `insideA_J`, which has all bits or none. The last axis gives
  // `texel_J` and `mask_J`.
  std::string open_loop(int axis) {
    const bool is_unrolled = shares_ && axis == 0;
    const int step = period_ > 0 ? window_.stride[axis] : 1;
    source_.set("n", std::to_string(axis)).set("m", std::to_string(axis + 1)).set("p", std::to_string(axis - 1));
    source_.set_size("length", from_[axis + 1]).set_size("size", window_.size[axis]);
    source_.set_size("dilation", is_transposed_ ? -window_.dilation[axis] : window_.dilation[axis]);
    std::string head = "for (uint t$n = 0u; t$n < $size; t$n++) {\n";
    std::string position =
        "uint at${n}_$j = corner${n}_$j + t$n * $dilation, ok${n}_$j = 0u - uint(at${n}_$j < $length);\n";
    if (is_unrolled) {
      head = "{ uint t0 = 0u;\n";
      position = "uint at0_$j = corner0_0 + uint($j), ok0_$j = 0u - uint(at0_$j < $length);\n";
    } else if (skips_) {
      // Negative padding makes a corner negative. `lift` is a multiple of the step that undoes this before the `%`.
      source_.set_size("lift", round_up(std::abs(window_.pad[axis]), step));
      source_.set_size("stride", window_.stride[axis]).set_size("step", step);
      head = "for (uint t$n = (corner${n}_0 + $lift) % $step; t$n < $size; t$n += $step) {\n";
      position = R"(uint scaled${n}_$j = corner${n}_$j + t$n * $dilation, at${n}_$j = scaled${n}_$j / $stride;
uint ok${n}_$j = 0u - (uint(at${n}_$j < $length) & uint(at${n}_$j * $stride == scaled${n}_$j));
)";
    }
    std::string text = source_.expand(head + "uint tap$m = tap$n * $size + t$n;\n");
    text += tiles_.repeat(corners(axis), [&](int) { return position; });
    return text + tiles_.repeat(sources_, [&](int j) {
      source_.set("own", std::to_string(corners(axis) > 1 ? j : 0));
      if (axis == axes_ - 1) {
        return std::string(
            "uint texel_$j = a${j}_start + at${n}_$own * $channels + channel, mask_$j = inside${p}_$j & "
            "ok${n}_$own;\n");
      }
      const std::string image = shares_ ? "image_0" : "image_$j";
      const std::string line = axis == 0
                                   ? "uint line0_$j = " + image + " * $length + at0_$j, inside0_$j = ok0_$j;\n"
                                   : "uint line1_$j = line0_$j * $length + at1_$j, inside1_$j = inside0_$j & ok1_$j;\n";
      return axis == axes_ - 2 ? line + image_.find("a${j}", "line${n}_$j") : line;
    });
  }

  std::string multiply() {
    const int taps = shares_ ? window_.size[0] : 1;
    const int lanes = is_depthwise_ ? 1 : lanes_;
    source_.set("m", std::to_string(axes_))
        .set_size("below", window_.size[1] * shapes_.group_inputs * shapes_.y.back() / 4);
    std::string text = "for (uint k = first; k < last; k++) {\nuint at = weights + tap$m * $tap_size + ";
    text += is_transposed_ ? "k;\n" : "k * 4u * $filters;\n";
    if (is_depthwise_) text = "{ uint k = 0u, at = weights + tap$m * $tap_size;\n";
    text = source_.expand(text) + tiles_.repeat(taps, [&](int) {
      std::string texels;
      for (int lane = 0; lane < lanes; ++lane) {
        texels += fmt::format("{}$as({})", lane > 0 ? ", " : "",
                              filter_.fetch(fmt::format("at + uint($j) * $below + {}u * $filters", lane)));
      }
      const std::string type = lanes == 1 ? "vec4" : fmt::format("mat{}x4", lanes);
      return fmt::format("{0} w$j = {0}({1});\n", type, texels);
    });
    const std::string given = is_depthwise_ ? "x$j" : "x$j." + std::string("xyzw").substr(0, lanes);
    return text + tiles_.repeat(sources_, [&](int j) {
      std::string part = "vec4 x$j = $as(" + image_.fetch("texel_$j + k", "a${j}_layer") + " & mask_$j);\n";
      for (int tap = 0; tap < taps; ++tap) {
        const int stride = shares_ ? window_.stride[0] : 1, top = j - (is_transposed_ ? taps - 1 - tap : tap);
        if (top < 0 || top % stride != 0 || top / stride >= tiles_.rows) continue;
        part += is_transposed_ ? fmt::format("sum{} += x$j * w{};\n", top / stride, tap)
                               : fmt::format("sum{} += w{} * {};\n", top / stride, tap, given);
      }
      return part;
    }) + "}";
  }

  const Window& window_;
  const ConvShapes& shapes_;
  const bool is_transposed_;
  const Shape& from_;
  const Shape& to_;
  const int axes_;
  const int lanes_;
  const bool is_depthwise_;
  /// Whether this is the transpose of a strided convolution, in which only some taps reach each pixel.
  const bool skips_;
  const std::int64_t period_;
  const bool shares_;
  Tiles tiles_;
  KernelSource& source_;
  const TexelReader image_, filter_;
  const int sources_;
};

}  // namespace

void draw_convolution(DrawEmitter& out, const Task& task) {
  const ConvShapes shapes(out, task);
  const bool fills_texels = shapes.group_inputs % 4 == 0 && shapes.group_outputs % 4 == 0;
  const bool is_depthwise = shapes.group_inputs == 1 && shapes.group_outputs == 1;
  if (out.node(task).is(Prim::ConvGradFilter)) {
    if (fills_texels) return draw_filter_gradient(out, task, shapes);
  } else if (fills_texels || is_depthwise) {
    return WindowProduct(out, task, shapes).draw();
  }
  emit_direct_convolution(out, task);
}

}  // namespace weft::webgl

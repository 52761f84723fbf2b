// The ops that TF.js cannot differentiate, or does wrongly.
#include "weft/ops.h"

#include "support/harness.h"

namespace weft {
namespace {

using test::Inputs;

TEST(OpGradients, ExistWhereTfjsHasNone) {
  const Tensor coordinates = tensor({0, 1, 2, 0, 0, 1}, {3, 2});
  const Tensor boxes = tensor({0.1f, 0.2f, 0.8f, 0.9f, -0.3f, 0.1f, 0.7f, 1.2f}, {2, 4});
  const struct {
    const char* name;
    std::vector<Shape> shapes;
    std::function<Tensor(Inputs)> function;
  } cases[] = {
      {"dilated conv2d",
       {{1, 6, 5, 2}, {2, 2, 2, 3}},
       [](Inputs in) { return conv2d(in[0], in[1], {.dilations = 2}); }},
      {"dilated depthwise_conv2d",
       {{1, 5, 5, 2}, {2, 2, 2, 2}},
       [](Inputs in) { return depthwise_conv2d(in[0], in[1], {.padding = Padding::Same, .dilations = 2}); }},
      {"conv2d_transpose",
       {{1, 2, 2, 3}, {3, 3, 2, 3}},
       [](Inputs in) {
         return conv2d_transpose(in[0], in[1], {1, 4, 4, 2}, {.strides = 2, .padding = Padding::Same});
       }},
      {"conv3d_transpose",
       {{1, 1, 2, 2, 2}, {2, 2, 2, 1, 2}},
       [](Inputs in) {
         return conv3d_transpose(in[0], in[1], {1, 2, 3, 3, 1});
       }},
      {"dilation2d", {{1, 4, 4, 2}, {2, 2, 2}}, [](Inputs in) { return dilation2d(in[0], in[1]); }},
      {"crop_and_resize",
       {{2, 4, 5, 2}},
       [&](Inputs in) {
         return image::crop_and_resize(in[0], boxes, tensor({1, 0}), {3, 2});
       }},
      {"gather_nd", {{3, 2, 2}}, [&](Inputs in) { return gather_nd(in[0], coordinates); }},
      {"scatter_nd",
       {{3, 2}},
       [&](Inputs in) {
         return scatter_nd(coordinates, in[0], {3, 2, 2});
       }},
      {"topk", {{2, 5}}, [](Inputs in) { return topk(in[0], 3).values; }},
      {"rfft", {{2, 6}}, [](Inputs in) { return abs(spectral::rfft(in[0])); }},
      {"irfft", {{2, 4}, {2, 4}}, [](Inputs in) { return spectral::irfft(complex(in[0], in[1])); }},
  };
  for (const auto& [name, shapes, function] : cases) {
    const test::Case row[] = {{name, shapes}};
    test::run(row, function, {.gradients = true});
  }
}

}  // namespace
}  // namespace weft

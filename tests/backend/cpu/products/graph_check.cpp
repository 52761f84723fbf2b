#include "backend/cpu/products/graph_check.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/cpu/cpu_backend.h"
#include "backend/reference/reference_backend.h"
#include "engine/record.h"
#include "support/harness.h"

namespace weft::test {
namespace {

testing::AssertionResult buffers_agree(const Buffer& actual, const Buffer& expected, DType dtype, double tolerance) {
  if (dtype != DType::Float32) {
    return testing::AssertionResult(std::memcmp(actual.data(), expected.data(), expected.bytes()) == 0);
  }
  const float* got = actual.data<float>();
  const float* want = expected.data<float>();
  const std::size_t count = expected.bytes() / sizeof(float);
  double largest = 1;
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isfinite(want[i]) && std::abs(want[i]) > largest) largest = std::abs(want[i]);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (got[i] == want[i] || std::abs(got[i] - want[i]) <= tolerance * largest) continue;
    if (std::isnan(got[i]) && std::isnan(want[i])) continue;
    return testing::AssertionFailure() << "element " << i << " is " << got[i] << ", expected " << want[i];
  }
  return testing::AssertionSuccess();
}

BufferPtr rounded_to_bf16(const Buffer& values) {
  BufferPtr result = Buffer::allocate(values.bytes());
  for (std::size_t i = 0; i < values.bytes() / sizeof(float); ++i) {
    int exponent = 0;
    const float fraction = std::frexp(values.data<float>()[i], &exponent);
    result->data<float>()[i] = std::ldexp(std::nearbyint(fraction * 256) / 256, exponent);
  }
  return result;
}

}  // namespace

ConvAttrs ConvCase::attrs() const {
  ConvAttrs result{window, static_cast<int>(filter.dim(-2) > 0 ? input.back() / filter.dim(-2) : 1)};
  for (int i = 0; i < filter.rank() - 2; ++i) result.window.size[i] = static_cast<int>(filter[i]);
  return result;
}

Shape ConvCase::output_shape() const {
  Shape shape = input.with(-1, filter.back());
  for (int i = 0; i < filter.rank() - 2; ++i) {
    const std::int64_t span = (filter[i] - 1) * window.dilation[i] + 1;
    shape[i + 1] = output.empty() ? (input[i + 1] + 2 * window.pad[i] - span) / window.stride[i] + 1 : output[i];
  }
  return shape;
}

ValueId GraphCheck::values(const Shape& shape, bool constant, DType dtype) {
  const float range = dtype == DType::Int32 ? 100'000 : 1;
  const BufferPtr buffer = buffer_of(random_tensor(shape, graph_.size(), -range, range, dtype));
  if (constant) return graph_.add_constant({shape, dtype}, buffer);
  inputs_.push_back(buffer);
  return graph_.add_input({shape, dtype});
}

ValueId GraphCheck::fixed_input(const Shape& shape, const std::vector<float>& elements) {
  inputs_.push_back(Buffer::copy_of(elements.data(), elements.size() * sizeof(float)));
  return graph_.add_input({shape});
}

ValueId GraphCheck::add(Prim prim, const Shape& shape, Attrs attrs, std::vector<ValueId> operands) {
  const DType dtype = graph_[operands[0]].dtype();
  return graph_.add({prim, {shape, dtype}, std::move(attrs)}, std::move(operands));
}

ValueId GraphCheck::binary(BinaryOp op, ValueId a, ValueId b) {
  return add(Prim::Binary, shape(shape(a).elements() >= shape(b).elements() ? a : b), op, {a, b});
}

ValueId GraphCheck::conv(ValueId x, const Shape& filter, const Window& window) {
  const ConvCase layer{.input = shape(x), .filter = filter, .window = window};
  return add(Prim::Conv, layer.output_shape(), layer.attrs(), {x, values(filter, true)});
}

std::vector<BufferPtr> GraphCheck::run(const Backend& backend, const PlanOptions& options) const {
  std::vector<BufferPtr> results(graph_.outputs.size());
  backend.compile(graph_, options)->run(inputs_, results, {});
  return results;
}

std::string GraphCheck::algorithms(const PlanOptions& options) const {
  std::string text;
  for (const KernelInfo& kernel : cpu::backend().compile(graph_, options)->kernels()) text += kernel.detail + "\n";
  return text;
}

void GraphCheck::expect_reference(std::vector<ValueId> outputs, const std::string& algorithm, double tolerance) {
  graph_.outputs = std::move(outputs);
  const std::vector<BufferPtr> expected = run(reference::backend(), {.optimize = false});
  EXPECT_PRED_FORMAT2(testing::IsSubstring, algorithm, algorithms({}));
  for (const PlanOptions& options : {PlanOptions{.optimize = false}, {.threads = 1}, {.threads = 2}, {.threads = 5}}) {
    const std::vector<BufferPtr> actual = run(cpu::backend(), options);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(buffers_agree(*actual[i], *expected[i], graph_[graph_.outputs[i]].dtype(), tolerance))
          << "output " << i << " on " << options.threads << " threads of " << algorithms(options);
    }
  }
}

void GraphCheck::expect_bf16_reference(bool rounded) const {
  GraphCheck oracle = *this;
  if (rounded) {
    for (BufferPtr& input : oracle.inputs_) input = rounded_to_bf16(*input);
    for (GraphNode& node : oracle.graph_.nodes) {
      if (node.constant) node.constant = rounded_to_bf16(*node.constant);
    }
  }
  const std::vector<BufferPtr> expected = oracle.run(reference::backend(), {.optimize = false});
  const std::vector<BufferPtr> actual = run(cpu::backend(), {.threads = 2, .precision = Precision::Bf16});
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(buffers_agree(*actual[i], *expected[i], DType::Float32, 4e-6));
}

}  // namespace weft::test

#include "graph_model/ops/common.h"

#include <charconv>

#include "graph_model/ops/text.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"

namespace weft::tf {
namespace {

Tensor fused_activation(OpCall& call, std::string_view op, const Tensor& x) {
  const auto is = [&](std::string_view name) { return equal_ignoring_case(op, name); };
  if (is("Relu")) return relu(x);
  if (is("Relu6")) return relu6(x);
  if (is("Elu")) return elu(x);
  if (is("LeakyRelu")) return leaky_relu(x, call.float_attr("leakyrelu_alpha", 0.2F));
  if (is("Sigmoid")) return sigmoid(x);
  if (is("Tanh")) return tanh(x);
  if (is("GeluExact") || is("GeluApproximate")) return gelu(x, is("GeluApproximate"));
  if (is("_FusedHardSwish")) return hard_swish(x);
  fail("the fused op '{}' is not supported", op);
}

}  // namespace

int bit_width(DataType type) {
  return dtype_for(type) == DType::Int32 && stored_size(type) < 4 ? 8 * stored_size(type) : 32;
}

Tensor wrap_to(const Tensor& x, DataType type) {
  const int bits = bit_width(type);
  if (bits == 32 || x.dtype() != DType::Int32) return x;
  const bool is_signed =
      type == DataType::Int8 || type == DataType::Int16 || type == DataType::Qint8 || type == DataType::Qint16;
  return is_signed ? right_shift(left_shift(x, 32 - bits), 32 - bits) : bitwise_and(x, (1 << bits) - 1);
}

Tensor with_trailing_ones(const Tensor& x, int rank) {
  return x.rank() >= rank ? x : reshape(x, x.shape().append(Ints::filled(rank - x.rank(), 1)));
}

Tensor per_channel(const Tensor& values, const Tensor& x, DataFormat format) {
  return format == DataFormat::ChannelsLast ? values : with_trailing_ones(values, x.rank() - 1);
}

Tensor apply_fused_ops(OpCall& call, Tensor product) {
  int next = 2;
  const auto channel_input = [&] { return per_channel(call[next++], product, call.data_format()); };
  for (const std::string& op : call.list_attr("fused_ops").strings) {
    if (equal_ignoring_case(op, "BiasAdd")) {
      product += channel_input();
    } else if (equal_ignoring_case(op, "Add")) {
      product += call[next++];
    } else if (equal_ignoring_case(op, "Prelu")) {
      product = prelu(product, call[next++]);
    } else if (equal_ignoring_case(op, "FusedBatchNorm")) {
      const Tensors parts = {channel_input(), channel_input(), channel_input(), channel_input()};
      product = batch_norm(product, parts[2], parts[3], parts[1], parts[0], call.float_attr("epsilon", 1e-4F));
    } else if (!equal_ignoring_case(op, "NoOp")) {
      product = fused_activation(call, op, product);
    }
  }
  return product;
}

Tensor strided_slice_of(OpCall& call, const Tensor& x) {
  return strided_slice(x, call.ints(1), call.ints(2), call.ints(3),
                       {.begin = call.small_attr("begin_mask", 0),
                        .end = call.small_attr("end_mask", 0),
                        .ellipsis = call.small_attr("ellipsis_mask", 0),
                        .new_axis = call.small_attr("new_axis_mask", 0),
                        .shrink_axis = call.small_attr("shrink_axis_mask", 0)});
}

/// Slicing the positions of the elements tells where each update goes.
Tensor update_strided_slice(OpCall& call, const Tensor& x) {
  const Tensor positions =
      strided_slice_of(call, reshape(range(0, static_cast<double>(x.size()), 1, DType::Int32), x.shape()));
  const Tensor updates = flatten(broadcast_to(call[4], positions.shape()));
  return reshape(tensor_scatter_update(flatten(x), reshape(positions, {positions.size(), 1}), updates), x.shape());
}

Ints row_splits(OpCall& call, int input, std::int64_t total) {
  Ints splits = call.ints(input);
  if (splits.empty() || splits[0] != 0 || splits.back() > total || !std::is_sorted(splits.begin(), splits.end())) {
    fail("the row splits in input {} must rise from 0 to at most {}", input, total);
  }
  return splits;
}

double parse_number(std::string_view text, DType dtype) {
  std::string_view digits = strip_space(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const char* end = digits.data() + digits.size();
  std::int32_t whole = 0;
  double real = 0;
  const bool is_whole = dtype == DType::Int32;
  const auto parsed = is_whole ? std::from_chars(digits.data(), end, whole) : std::from_chars(digits.data(), end, real);
  if (parsed.ec != std::errc() || parsed.ptr != end) fail("'{}' is not a number of type {}", text.substr(0, 40), dtype);
  return is_whole ? whole : real;
}

Tensor numbers_as(const std::vector<double>& values, DType dtype, const Shape& shape) {
  if (dtype == DType::Int32) return tensor(std::vector<std::int32_t>(values.begin(), values.end()), shape);
  return tensor(std::vector<float>(values.begin(), values.end()), shape);
}

}  // namespace weft::tf

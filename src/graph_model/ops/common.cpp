#include "graph_model/ops/common.h"

#include <charconv>
#include <cstring>

#include "core/numbers.h"
#include "core/text.h"
#include "engine/record.h"
#include "ops/index_check.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

template <class T>
T parse_number(std::string_view text, DType dtype) {
  std::string_view digits = trim(text);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  const char* end = digits.data() + digits.size();
  T value = 0;
  std::from_chars_result parsed = read_number(digits, value);
  if constexpr (std::is_floating_point_v<T>) {
    const bool is_negative = digits.starts_with('-');
    digits.remove_prefix(is_negative ? 1 : 0);
    if (std::uint64_t whole = 0; digits.starts_with("0x") || digits.starts_with("0X")) {
      parsed = std::from_chars(digits.data() + 2, end, whole, 16);
      value = static_cast<T>(whole) * (is_negative ? -1 : 1);
    }
  } else if (!holds(dtype, value)) {
    parsed.ec = std::errc::result_out_of_range;
  }
  if (parsed.ec != std::errc() || parsed.ptr != end) fail("'{}' is not a number of type {}", text.substr(0, 40), dtype);
  return value;
}

Tensor fused_activation(std::string_view op, const Tensor& x, float alpha) {
  const auto is = [&](std::string_view name) { return equal_ignoring_case(op, name); };
  if (is("Relu")) return relu(x);
  if (is("Relu6")) return relu6(x);
  if (is("Elu")) return elu(x);
  if (is("LeakyRelu")) return leaky_relu(x, alpha);
  if (is("Sigmoid")) return sigmoid(x);
  if (is("Tanh")) return tanh(x);
  if (is("GeluExact") || is("GeluApproximate")) return gelu(x, is("GeluApproximate"));
  if (is("_FusedHardSwish")) return hard_swish(x);
  fail("the fused op '{}' is not supported", op);
}

}  // namespace

Tensor nan_as(const Tensor& x, double value) { return is_floating(x.dtype()) ? where(is_nan(x), value, x) : x; }

Tensor positions_below(std::int64_t count) { return range(0, static_cast<double>(count), 1, DType::Int32); }

image::ResizeOptions resize_options(const OpCall& call) {
  return {.align_corners = call.bool_attr("align_corners"),
          .half_pixel_centers = call.bool_attr("half_pixel_centers"),
          .float32_positions = true};
}

bool ignores_bad_indices(const OpCall& call) {
  return call.choice_attr("bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}) == "IGNORE";
}

Tensor scatter_by_policy(const OpCall& call, Scatter scatter, const Tensor& x, const Tensor& indices,
                         const Tensor& updates) {
  if (!ignores_bad_indices(call)) return scatter(x, indices, updates);
  // What lies outside goes to an extra row.
  const Tensor coordinates = indices.rank() == 1 ? expand_dims(indices, 1) : indices;
  if (coordinates.dim(-1) > x.rank() || coordinates.dim(-1) == 0 || x.size() == 0) return scatter(x, indices, updates);
  const Shape sizes = x.shape().slice(0, static_cast<int>(coordinates.dim(-1)));
  const Tensor inside = all(logical_and(coordinates >= 0, coordinates < int_tensor(sizes)), -1, true);
  const Tensor extra = int_tensor(Shape(Ints::filled(sizes.rank(), 0)).with(0, x.dim(0)));
  const Tensor longer = concat({x, slice_axis(x, 0, 0, 1)});
  return slice_axis(scatter(longer, where(inside, coordinates, extra), updates), 0, 0, x.dim(0));
}

Tensor with_trailing_ones(const Tensor& x, int rank) {
  return x.rank() >= rank ? x : reshape(x, x.shape().append(Ints::filled(rank - x.rank(), 1)));
}

Tensor per_channel(const Tensor& values, const Tensor& x, DataFormat format) {
  return format == DataFormat::ChannelsLast ? values : with_trailing_ones(values, x.rank() - 1);
}

Tensor apply_fused_ops(OpCall& call, Tensor product) {
  if (!call.has_attr("fused_ops")) return product;
  const float alpha = call.float_attr("leakyrelu_alpha"), epsilon = call.float_attr("epsilon");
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
      product = batch_norm(product, parts[2], parts[3], parts[1], parts[0], epsilon);
    } else if (!equal_ignoring_case(op, "NoOp")) {
      product = fused_activation(op, product, alpha);
    }
  }
  return product;
}

Tensor strided_slice_of(OpCall& call, const Tensor& x) {
  return strided_slice(x, call.ints(1), call.ints(2), call.ints(3),
                       {.begin = call.small_attr("begin_mask"),
                        .end = call.small_attr("end_mask"),
                        .ellipsis = call.small_attr("ellipsis_mask"),
                        .new_axis = call.small_attr("new_axis_mask"),
                        .shrink_axis = call.small_attr("shrink_axis_mask")});
}

/// Slicing the positions of the elements tells where each update goes.
Tensor update_strided_slice(OpCall& call, const Tensor& x) {
  const Tensor positions = strided_slice_of(call, reshape(positions_below(x.size()), x.shape()));
  const Tensor updates = flatten(broadcast_to(call[4], positions.shape()));
  return reshape(tensor_scatter_update(flatten(x), reshape(positions, {positions.size(), 1}), updates), x.shape());
}

Tensor index_input(OpCall& call, int input) {
  if (call[input].dtype() == DType::Int32) return call[input];
  return in_range({call.node().op}, call[input], std::int64_t{INT32_MAX} + 1, INT32_MIN);
}

Ints row_splits(OpCall& call, int input, std::int64_t total) {
  Ints splits = call.ints(input);
  if (splits.empty() || splits[0] != 0 || splits.back() > total || !std::is_sorted(splits.begin(), splits.end())) {
    fail("the row splits in input {} must rise from 0 to at most {}", input, total);
  }
  return splits;
}

Tensor parse_numbers(std::span<const std::string> texts, DType dtype) {
  const auto parse_all = [&]<class T>(T) {
    std::vector<T> values;
    for (const std::string& text : texts) values.push_back(parse_number<T>(text, dtype));
    return cast(tensor(values), dtype);
  };
  if (!is_integer(dtype) && !is_floating(dtype)) fail("text cannot be read as {}", dtype);
  return dtype == DType::UInt64 ? parse_all(std::uint64_t{}) : with_arithmetic_of(dtype, parse_all);
}

}  // namespace weft::tf

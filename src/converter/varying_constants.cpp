#include <cmath>

#include "converter/lowering.h"
#include "converter/tfjs_ops.h"
#include "core/numbers.h"

namespace weft::converter {
namespace {

[[noreturn]] void refuse_constant() { throw SizeError("it has constants that depend on the free sizes"); }

double element(const GraphNode& node, std::int64_t index) {
  return number_at<double>(node.constant->data(), node.dtype(), index);
}

/// One element, as a size to some power.
Value varying_element(Builder& graph, const TracedNode& node, std::int64_t index) {
  const DType dtype = tfjs_dtype(node->dtype());
  const double first = element(node.in(0), index);
  if (node.size([&](const GraphNode& each) { return element(each, index) == first; }) == 1) return number(first, dtype);
  const std::pair<double, const char*> powers[] = {{1, nullptr}, {-1, "Reciprocal"}, {2, "Sqrt"}, {-2, "Rsqrt"}};
  for (const auto& [power, inverse] : powers) {
    bool is_whole = true;
    const Size size = node.size([&, exponent = power](const GraphNode& each) {
      const double value = std::pow(element(each, index), exponent);
      is_whole =
          is_whole && std::abs(value) < INT32_MAX && std::abs(value - std::round(value)) <= 1e-6 * std::abs(value);
      return is_whole ? std::llround(value) : 0;
    });
    if (!is_whole || (power != 1 && first < 0) || !graph.knows(size)) continue;
    const Value base = convert(graph, graph.size(size), dtype);
    return inverse == nullptr ? base : apply(graph, inverse, {base});
  }
  refuse_constant();
}

/// The difference between neighbours, if it is the same everywhere.
std::optional<double> common_step(const TracedNode& node) {
  const double step = node->type.elements() > 1 ? element(node.in(0), 1) - element(node.in(0), 0) : 0;
  for (std::size_t trace = 0; trace < node.traces.size(); ++trace) {
    const GraphNode& each = node.in(trace);
    for (std::int64_t i = 1; i < each.type.elements(); ++i) {
      const double before = element(each, i - 1), value = element(each, i);
      if (value != before + step && (value != before || !std::isinf(value))) return std::nullopt;
    }
  }
  return std::isnan(step) ? 0 : step;
}

}  // namespace

Value lower_varying_constant(Builder& graph, const TracedNode& node) {
  constexpr std::int64_t kMostListedElements = 64;
  const Sizes shape = node.shape();
  const Size count = product(shape);
  const DType dtype = tfjs_dtype(node->dtype());
  if (count == 0)
    return graph.add("Fill", {graph.sizes(shape), number(0, dtype)}, dtype, shape, {type_attr("T", dtype)});
  if (dtype == DType::String || dtype == DType::Complex64 || count.least() == 0) refuse_constant();
  if (count.is_fixed() && count[0] <= kMostListedElements) {
    Values elements;
    for (std::int64_t i = 0; i < count[0]; ++i)
      elements.push_back(reshape(graph, varying_element(graph, node, i), {1}));
    return reshape(graph, concat(graph, elements, 0), shape);
  }
  const std::optional<double> step = common_step(node);
  if (!step || (*step != 0 && dtype == DType::Bool)) refuse_constant();
  const Value first = varying_element(graph, node, 0);
  if (*step == 0) return broadcast(graph, first, shape);
  const Value rise = apply(graph, "Mul", {convert(graph, iota(graph, count), dtype), number(*step, dtype)});
  return reshape(graph, apply(graph, "AddV2", {rise, first}), shape);
}

}  // namespace weft::converter

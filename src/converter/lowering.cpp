#include "converter/lowering.h"

#include <cstring>

#include "converter/tfjs_ops.h"
#include "core/check.h"
#include "engine/record.h"
#include "ops/primitives.h"

namespace weft::converter {
namespace {

bool is_check(const GraphNode& node) { return node.is(Prim::Host) && node.as<HostAttrs>().kernel->is_check; }

const Window& window_of(const GraphNode& node) {
  return node.is(Prim::Pool) ? node.as<PoolAttrs>().window : node.as<ConvAttrs>().window;
}

/// Whether two nodes differ in nothing but sizes, positions and the values of a constant.
bool are_alike(const GraphNode& a, const GraphNode& b) {
  if (a.prim != b.prim || a.inputs != b.inputs || a.dtype() != b.dtype() || a.shape().rank() != b.shape().rank() ||
      name_of(a) != name_of(b)) {
    return false;
  }
  if (a.is(Prim::Slice)) return a.as<SliceAttrs>().step == b.as<SliceAttrs>().step;
  if (a.is(Prim::Pad)) return a.as<PadAttrs>().step == b.as<PadAttrs>().step;
  if (a.is(Prim::Pool) || a.is(PrimKind::Convolution)) {
    Window other = window_of(b);
    other.pad = window_of(a).pad;
    return window_of(a) == other;
  }
  return a.is(Prim::Host) || a.is(Prim::Loop) || a.attrs == b.attrs;
}

bool hold_equal_values(const GraphNode& a, const GraphNode& b) {
  if (a.type != b.type) return false;
  if (a.constant == b.constant || a.type.bytes() == 0) return true;
  if (a.dtype() == DType::String) {
    const auto* first = a.constant->data<std::string>();
    return std::equal(first, first + a.type.elements(), b.constant->data<std::string>());
  }
  return std::memcmp(a.constant->read_once().data, b.constant->read_once().data, a.type.bytes()) == 0;
}

const char* random_op_name(Distribution distribution) {
  switch (distribution) {
    case Distribution::Uniform:
      return "RandomUniform";
    case Distribution::Normal:
      return "RandomStandardNormal";
    case Distribution::TruncatedNormal:
      return "TruncatedNormal";
  }
  __builtin_unreachable();
}

class Lowering {
 public:
  Lowering(Builder& graph, const Traces& traces)
      : graph_(graph), traces_(traces), first_(*traces[0]), known_(first_.size()), values_(first_.size()) {}

  Values run(const Values& inputs, const std::vector<ValueId>& wanted) {
    require_alike();
    for (std::size_t i = 0; i < inputs.size(); ++i) values_[first_.inputs[i]] = inputs[i];
    const std::vector<bool> needed = needed_for(wanted);
    for (ValueId id = 0; id < first_.size(); ++id) {
      const TracedNode node{traces_, id};
      if (!needed[id] || node->is(Prim::Input) || node->is(Prim::LoopResult) || fold(node)) continue;
      if (node->is(Prim::Loop)) {
        lower_loop_at(node);
        continue;
      }
      values_[id] = lower_node(node);
      const bool computes = (node->is_elementwise() && !node->is(Prim::Select)) || node->is(PrimKind::Reduction);
      if (computes) values_[id] = within_type(graph_, *values_[id], node->dtype());
    }
    Values results;
    for (const ValueId id : wanted) results.push_back(value(id));
    return results;
  }

 private:
  void require_alike() const {
    for (const Graph* other : traces_) {
      const auto [at, rest] =
          std::mismatch(first_.nodes.begin(), first_.nodes.end(), other->nodes.begin(), other->nodes.end(), are_alike);
      if (at != first_.nodes.end() || rest != other->nodes.end() || first_.outputs != other->outputs)
        throw SizeError("it records other ops for other sizes");
    }
  }

  /// A check is left out, and TF.js draws random numbers without a key.
  static std::span<const ValueId> operands_of(const GraphNode& node) {
    return std::span(node.inputs).first(node.is(Prim::Random) ? 0 : is_check(node) ? 1 : node.inputs.size());
  }

  std::vector<bool> needed_for(const std::vector<ValueId>& wanted) const {
    std::vector<bool> needed(first_.size());
    for (const ValueId id : wanted) needed[id] = true;
    for (ValueId id = first_.size(); id-- > 0;) {
      for (const ValueId operand : operands_of(first_[id])) needed[operand] = needed[operand] || needed[id];
    }
    return needed;
  }

  /// Computes what depends neither on the inputs nor on their sizes.
  bool fold(const TracedNode& node) {
    constexpr std::int64_t kLargestStoredBroadcast = 1024;
    if (node->is(Prim::Random) || node->is(Prim::Loop)) return false;
    if (node->is(Prim::Broadcast) && node->type.elements() > kLargestStoredBroadcast) return false;
    for (std::size_t trace = 1; trace < traces_.size(); ++trace) {
      const GraphNode& other = node.in(trace);
      const bool equal = node->is(Prim::Constant)
                             ? hold_equal_values(node.in(0), other)
                             : node->type == other.type && (node->is(Prim::Host) || node->attrs == other.attrs);
      if (!equal) return false;
    }
    Tensors operands;
    for (const ValueId id : operands_of(node.in(0))) {
      if (!operands.emplace_back(known_[id]).defined()) return false;
    }
    known_[node.id] = node->is(Prim::Constant) ? from_buffer(node->type, node->constant)
                      : is_check(node.in(0))   ? operands[0]
                                               : record(node.in(0), operands);
    return true;
  }

  const Value& value(ValueId id) {
    if (!values_[id]) {
      const Tensor& known = known_[id];
      values_[id] = constant(known.dtype() == DType::Complex64 ? prim::as_pairs(known) : known);
    }
    return *values_[id];
  }

  Values operands(const TracedNode& node) {
    Values values;
    for (const ValueId id : operands_of(node.in(0))) values.push_back(value(id));
    return values;
  }

  void lower_loop_at(const TracedNode& loop) {
    std::vector<ValueId> readers;
    std::vector<LoopResultAttrs> results;
    for (ValueId id = loop.id + 1; id < first_.size(); ++id) {
      if (!first_[id].is(Prim::LoopResult) || first_[id].inputs[0] != loop.id) continue;
      readers.push_back(id);
      results.push_back(first_[id].as<LoopResultAttrs>());
    }
    const Values values = lower_loop(graph_, loop, operands(loop), results);
    for (std::size_t i = 0; i < readers.size(); ++i) values_[readers[i]] = values[i];
  }

  /// The positions of a Slice or a Pad.
  template <class Attrs>
  static std::pair<Sizes, Ints> begin_and_steps(const TracedNode& node) {
    Sizes begin;
    Ints steps = node->as<Attrs>().step;
    for (std::size_t axis = 0; axis < steps.size(); ++axis)
      begin.push_back(node.size([&](const GraphNode& each) { return each.as<Attrs>().begin[axis]; }));
    if (node->dtype() == DType::Complex64) {
      begin.emplace_back(0);
      steps.push_back(1);
    }
    return {begin, steps};
  }

  static FreeWindow free_window(const TracedNode& node) {
    FreeWindow window{window_of(node.in(0))};
    for (int axis = 0; axis < node->shape().rank() - 2; ++axis)
      window.pads.push_back(node.size([&](const GraphNode& each) { return window_of(each).pad[axis]; }));
    return window;
  }

  /// Notes the range that a check of indices ensures, so that a Gather is left to report the others.
  Value checked(const TracedNode& node, Value indices) const {
    if (name_of(node.in(0)) != "CheckIndices" || node->inputs.size() < 2) return indices;
    const TracedNode bounds{traces_, node->inputs[1]};
    if (!bounds->is(Prim::Constant) || bounds->type.elements() != 2) return indices;
    const auto bound = [&](int i) {
      return bounds.size([&](const GraphNode& each) { return each.constant->data<std::int32_t>()[i]; });
    };
    if (bound(0) == 0) indices.limit = bound(1) + 1;
    return indices;
  }

  /// The sum in a mean of integers, which may pass int32 although the mean does not. Null for any other node.
  const GraphNode* wide_sum_divided_by(const GraphNode& node) const {
    if (!node.is(BinaryOp::Div) || !is_integer(node.dtype()) || element_bytes(node.dtype()) < 8) return nullptr;
    const GraphNode* dividend = &first_[node.inputs[0]];
    while (dividend->is(Prim::Reshape)) dividend = &first_[dividend->inputs[0]];
    return dividend->is(Prim::Reduce) && dividend->is(ReduceOp::Sum) ? dividend : nullptr;
  }

  Value lower_node(const TracedNode& node) {
    const Values in = operands(node);
    const Sizes shape = node.shape();
    const bool is_complex = node->dtype() == DType::Complex64;
    const DType dtype = is_complex ? DType::Float32 : tfjs_dtype(node->dtype());
    switch (node->prim) {
      case Prim::Constant:
        return lower_varying_constant(graph_, node);
      case Prim::Iota:
        return iota(graph_, shape[0]);
      case Prim::Random:
        return graph_.add(random_op_name(node->as<RandomAttrs>().distribution), {graph_.sizes(shape)}, dtype, shape,
                          {type_attr("dtype", dtype)});
      case Prim::Unary:
        return unary(graph_, node->as<UnaryAttrs>(), in[0]);
      case Prim::Binary:
        if (const GraphNode* sum = wide_sum_divided_by(node.in(0))) {
          const Value terms = convert(graph_, value(sum->inputs[0]), DType::Float32);
          const Value rough = reduce(graph_, ReduceOp::Sum, terms, sum->as<ReduceAttrs>().axes);
          return wrapped_quotient(graph_, in[0], reshape(graph_, rough, in[0].shape), in[1]);
        }
        return binary(graph_, node->as<BinaryOp>(), in[0], in[1]);
      case Prim::Compare:
        return compare(graph_, node->as<CompareOp>(), in[0], in[1]);
      case Prim::Select:
        return select(graph_, in[0], in[1], in[2]);
      case Prim::Cast:
        return convert(graph_, in[0], dtype);
      case Prim::Reshape:
        return reshape(graph_, in[0], shape);
      case Prim::Transpose: {
        Ints permutation = node->as<TransposeAttrs>().permutation;
        if (is_complex) permutation.push_back(std::ssize(permutation));
        return transpose(graph_, in[0], permutation);
      }
      case Prim::Broadcast:
        return broadcast(graph_, in[0], shape);
      case Prim::Slice: {
        const auto [begin, steps] = begin_and_steps<SliceAttrs>(node);
        return slice(graph_, in[0], begin, shape, steps);
      }
      case Prim::Pad: {
        const auto [begin, steps] = begin_and_steps<PadAttrs>(node);
        return pad(graph_, in[0], is_complex ? slice_axis(graph_, in[1], 0, 0, 1) : in[1], begin, shape, steps);
      }
      case Prim::Concat:
        return concat(graph_, in, node->as<AxisAttrs>().axis);
      case Prim::Gather: {
        const Sizes& from = in[0].shape;
        const Value x = is_complex ? reshape(graph_, in[0], {from[0], from[1], from[2], from[3] * 2}) : in[0];
        return reshape(graph_, gather(graph_, x, in[1]), shape);
      }
      case Prim::Scatter:
        return scatter(graph_, node->as<ScatterOp>(), in[0], in[1], in[2]);
      case Prim::TopK: {
        const Value top =
            graph_.add("TopKV2", {in[0], graph_.size(shape[1])}, in[0].dtype, shape, {bool_attr("sorted", true)});
        return graph_.output(top, 1, dtype, shape);
      }
      case Prim::SearchSorted:
        return graph_.add(node->as<SearchSide>() == SearchSide::Left ? "LowerBound" : "UpperBound", in, dtype, shape);
      case Prim::Reduce:
        return reduce(graph_, node->as<ReduceAttrs>().op, in[0], node->as<ReduceAttrs>().axes);
      case Prim::ArgReduce: {
        const auto [op, axis] = node->as<ArgReduceAttrs>();
        Sizes others = shape;
        others.erase(others.begin() + axis);
        const Value positions = graph_.add(op == ReduceOp::Max ? "ArgMax" : "ArgMin", {in[0], graph_.size(axis)}, dtype,
                                           others, {type_attr("output_type", dtype)});
        return reshape(graph_, positions, shape);
      }
      case Prim::Scan: {
        const auto& scan = node->as<ScanAttrs>();
        return graph_.add(scan.op == ReduceOp::Sum ? "Cumsum" : "Cumprod", {in[0], graph_.size(scan.axis)}, dtype,
                          shape, {bool_attr("exclusive", scan.exclusive), bool_attr("reverse", scan.reverse)});
      }
      case Prim::Softmax:
        return apply(graph_, "Softmax", in);
      case Prim::LogSoftmax:
        return apply(graph_, "LogSoftmax", in);
      case Prim::Normalize:
        return normalize(graph_, in[0], node->as<NormalizeAttrs>().epsilon);
      case Prim::MatMul:
        return matmul(graph_, node->as<MatMulAttrs>(), in[0], in[1], shape);
      case Prim::Conv:
        return convolve(graph_, free_window(node), node->as<ConvAttrs>().groups, in[0], in[1], shape);
      case Prim::ConvGradInput:
        return convolve_transposed(graph_, free_window(node), node->as<ConvAttrs>().groups, in[0], in[1], shape);
      case Prim::Pool:
        return pool(graph_, node->as<PoolAttrs>().op, free_window(node), in[0], shape);
      case Prim::Resize:
        return resize(graph_, node->as<ResizeAttrs>(), in[0], shape);
      case Prim::Fft:
        return fft(graph_, in[0], node->as<FftAttrs>().inverse);
      default:
        if (is_check(node.in(0))) return checked(node, in[0]);
        if (const TfjsOnlyOp* op = tfjs_only_op(node.in(0))) return op->emit(graph_, in[0], shape);
        fail("TF.js has no op for {}", name_of(node.in(0)));
    }
  }

  Builder& graph_;
  const Traces& traces_;
  const Graph& first_;
  /// What has been folded.
  Tensors known_;
  std::vector<std::optional<Value>> values_;
};

}  // namespace

Sizes TracedNode::shape() const {
  Sizes sizes;
  for (int axis = 0; axis < in(0).shape().rank(); ++axis)
    sizes.push_back(size([&](const GraphNode& node) { return node.shape()[axis]; }));
  if (in(0).dtype() == DType::Complex64) sizes.emplace_back(2);
  return sizes;
}

Values lower(Builder& graph, const Traces& traces, const Values& inputs, const std::vector<ValueId>& wanted) {
  return Lowering(graph, traces).run(inputs, wanted);
}

}  // namespace weft::converter

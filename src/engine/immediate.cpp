#include "engine/immediate.h"

#include <numeric>

#include "backend/reference/reference_backend.h"
#include "core/text_budget.h"
#include "engine/record.h"
#include "engine/thread_state.h"

namespace weft {
namespace {

// Integer tensors are mostly shapes and indices, which the next op has to read anyway.
bool has_few_elements(const TensorType& type) {
  constexpr std::int64_t kFewIntegers = 128, kFewOthers = 32;
  return type.elements() <= (is_integer(type.dtype) ? kFewIntegers : kFewOthers);
}

bool is_on_host(const Tensor& tensor) { return Node::of(tensor).is_stored() && Node::of(tensor).buffer()->on_host(); }

BufferPtr compute_with_reference(const Operation& op, std::span<const Tensor> inputs) {
  ArrayView few[3];
  std::vector<ArrayView> many(inputs.size() > std::size(few) ? inputs.size() : 0);
  const std::span views(many.empty() ? few : many.data(), inputs.size());
  // Only the first input can be large, so only it can be a weight whose plain bytes are freed after packing. `read`
  // keeps them alive.
  const HostBytes first = inputs.empty() ? HostBytes{} : buffer_of(inputs[0])->read();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    views[i] = {i == 0 ? first.data : buffer_of(inputs[i])->data(), &type_of(inputs[i])};
  }
  BufferPtr result = Buffer::allocate(op.type.bytes());
  reference::compute(op, views, result->data());
  return result;
}

// Runs the op on int32 indices into a list of the strings, so that no kernel needs to know of strings. Index 0 is the
// empty string.
BufferPtr compute_strings(const Operation& op, std::span<const Tensor> inputs) {
  const std::string empty;
  std::vector<const std::string*> strings = {&empty};
  Tensors numbered(inputs.begin(), inputs.end());
  for (Tensor& input : numbered) {
    if (input.dtype() != DType::String) continue;
    std::vector<std::int32_t> numbers(input.size());
    std::iota(numbers.begin(), numbers.end(), static_cast<std::int32_t>(strings.size()));
    for (const std::string& text : input.data<std::string>()) strings.push_back(&text);
    input = tensor(numbers, input.shape());
  }
  const BufferPtr chosen = compute_with_reference({op.prim, {op.shape(), DType::Int32}, op.attrs}, numbered);
  std::vector<std::string> result(op.type.elements());
  TextBudget budget;
  for (std::size_t i = 0; i < result.size(); ++i) {
    result[i] = *strings[chosen->data<std::int32_t>()[i]];
    budget.spend(result[i].size());
  }
  return Buffer::of_strings(std::move(result));
}

BufferPtr copy_rows(const Operation& op, const Tensor& x) {
  const std::size_t row_bytes = op.type.bytes() / op.shape()[0];
  return Buffer::copy_of(buffer_of(x)->read().as<std::byte>() + op.as<SliceAttrs>().begin[0] * row_bytes,
                         op.type.bytes());
}

}  // namespace

bool is_trivial(const Operation& op, std::span<const Tensor> inputs) {
  const bool picks_few = op.is(Prim::Slice) || op.is(Prim::Gather);
  const auto is_cheap = [&](const Tensor& input) {
    return is_on_host(input) && (picks_few || has_few_elements(type_of(input)));
  };
  return !op.is(PrimKind::Loop) && has_few_elements(op.type) && std::all_of(inputs.begin(), inputs.end(), is_cheap);
}

bool is_contiguous_slice(const Operation& op, std::span<const Tensor> inputs) {
  if (!op.is(Prim::Slice) || op.shape().rank() == 0 || !is_on_host(inputs[0])) return false;
  const Ints& step = op.as<SliceAttrs>().step;
  // A slice of a weight is better left to be folded into the plan.
  return !Node::of(inputs[0]).buffer()->is_constant() && thread_state.trace == nullptr &&
         step == Ints::filled(step.size(), 1) && op.shape().drop_first(1) == inputs[0].shape().drop_first(1);
}

BufferPtr compute_on_host(const Operation& op, std::span<const Tensor> inputs) {
  KernelObserver* const observer = thread_state.run.observer;
  const double start = observer != nullptr ? now_ms() : 0;
  BufferPtr result = op.dtype() == DType::String       ? compute_strings(op, inputs)
                     : is_contiguous_slice(op, inputs) ? copy_rows(op, inputs[0])
                                                       : compute_with_reference(op, inputs);
  if (observer != nullptr) {
    observer->on_kernel({name_of(op), "-> " + to_string(op.shape()) + " at once"}, start, now_ms() - start);
  }
  return result;
}

}  // namespace weft

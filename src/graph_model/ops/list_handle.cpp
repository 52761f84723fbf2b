#include "graph_model/ops/list_handle.h"

#include "core/node.h"
#include "graph_model/ops/common.h"
#include "graph_model/run/interpreter.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"

namespace weft::tf {
namespace {

/// The reroller, if a loop is being rolled and this input is an index that differs between its iterations. Otherwise
/// null.
LoopReroller* reroller_of_index(OpCall& call, int input) {
  LoopReroller* reroller = call.interpreter().reroller();
  return reroller != nullptr && reroller->varies(call[input]) ? reroller : nullptr;
}

}  // namespace

std::shared_ptr<ListHandle> ListHandle::copy(const OpCall& call) const {
  auto other = std::make_shared<ListHandle>(*this);
  other->copied_in_loop_from_ = call.interpreter().reroller() != nullptr ? origin() : nullptr;
  return other;
}

void ListHandle::resize(std::int64_t size) {
  LoopTrace::refuse_in_step("resize a list");
  require_room(size, sizeof(Item));
  items_.resize(size);
}

void ListHandle::assign_rows(const Tensor& x) {
  const Shape shape = row_shape(x);
  resize(x.dim(0));
  written_shape_ = shape;
  for (std::int64_t row = 0; row < size(); ++row) items_[row] = {x, row};
}

void ListHandle::set(OpCall& call, std::int64_t index, const Tensor& item) {
  LoopTrace::refuse_in_step("set the same item of a list each time");
  require_dtype(item);
  if (index >= size() && grows_) resize(index + 1);
  require_index(index);
  items_[index] = {item};
  written_shape_ = item.shape();
  call.interpreter().keep_past_iteration(item);
}

void ListHandle::set_at_input(OpCall& call, int input, const Tensor& item) {
  LoopReroller* reroller = reroller_of_index(call, input);
  if (reroller == nullptr) return set(call, call.integer(input), item);
  require_dtype(item);
  reroller->note_write(*this, call[input], size(), item,
                       [list = shared_from_this()](const Ints& indices, const Tensor& rows) {
                         for (std::int64_t row = 0; row < std::ssize(indices); ++row)
                           list->items_[indices[row]] = {rows, row};
                         list->written_shape_ = row_shape(rows);
                         list->copied_in_loop_from_ = nullptr;
                       });
}

void ListHandle::scatter(OpCall& call, const Ints& indices, const Tensor& rows) {
  if (rows.dim(0) != indices.size()) {
    fail("there are {} indices for values of shape {}", indices.size(), rows.shape());
  }
  if (indices == Ints::sequence(indices.size()) && size() <= rows.dim(0) && (grows_ || size() == rows.dim(0))) {
    return assign_rows(rows);
  }
  const Tensors items = unstack(rows);
  for (std::size_t i = 0; i < items.size(); ++i) set(call, indices[i], items[i]);
}

void ListHandle::assign_pieces(OpCall& call, const Tensor& x, const Ints& lengths) {
  const Tensors pieces = lengths.empty() ? Tensors() : split_sizes(x, lengths);
  for (std::size_t i = 0; i < pieces.size(); ++i) set(call, static_cast<std::int64_t>(i), pieces[i]);
}

Tensor ListHandle::get(OpCall& call, std::int64_t index, const PartialShape& hint) const {
  note_read(call);
  require_index(index);
  const auto& [tensor, row] = items_[index];
  if (!tensor.defined()) return zeros(known_shape(hint), dtype_);
  if (row < 0) return tensor;
  // A slice's offset is part of the plan's key, whereas a gather's index is an input. So with a gather all iterations
  // share one plan.
  if (!call.interpreter().tracing()) return gather(tensor, int_scalar(row));
  return reshape(slice_axis(tensor, 0, row, 1), row_shape(tensor));
}

Tensor ListHandle::get_at_input(OpCall& call, int input, const PartialShape& hint) const {
  LoopReroller* reroller = reroller_of_index(call, input);
  if (reroller == nullptr) return get(call, call.integer(input), hint);
  reroller->note_index(call[input], size());
  return gather(stacked(call, Ints::sequence(size()), hint), reshape(call[input], Shape{}));
}

Tensor ListHandle::stacked(OpCall& call, const Ints& indices, const PartialShape& hint) const {
  note_read(call);
  if (indices.empty()) return zeros(Shape{0}.append(known_shape(hint)), dtype_);
  for (const std::int64_t index : indices) require_index(index);
  Tensors parts;
  for (std::size_t first = 0, count = 0; first < indices.size(); first += count) {
    // Rows that follow each other in one tensor, in either direction, are taken together.
    const Item& head = items_[indices[first]];
    const auto is_row = [&](std::size_t i, std::int64_t row) {
      if (head.row < 0 || row < 0 || i >= indices.size()) return false;
      const Item& item = items_[indices[i]];
      return item.row == row && &Node::of(item.tensor) == &Node::of(head.tensor);
    };
    const std::int64_t step = is_row(first + 1, head.row - 1) ? -1 : 1;
    for (count = 1; is_row(first + count, head.row + step * static_cast<std::int64_t>(count));) ++count;
    const auto rows = static_cast<std::int64_t>(count);
    if (head.row < 0) {
      parts.push_back(expand_dims(get(call, indices[first], hint), 0));
    } else {
      parts.push_back(slice_axis(head.tensor, 0, step > 0 ? head.row : head.row - rows + 1, rows));
      if (step < 0) parts.back() = reverse(parts.back(), 0);
    }
    if (row_shape(parts.back()) != row_shape(parts[0])) {
      fail("the list's items have the shapes {} and {}", row_shape(parts[0]), row_shape(parts.back()));
    }
  }
  return concat(parts);
}

Values ListHandle::joined(OpCall& call, const PartialShape& hint, const Ints& unset_lengths) const {
  Tensors items;
  Ints lengths;
  for (std::int64_t index = 0; index < size(); ++index) {
    const bool has_length = !items_[index].tensor.defined() && index < std::ssize(unset_lengths);
    const PartialShape shape = hint ? hint : element_shape_ ? element_shape_ : written_shape_;
    const bool can_use = has_length && shape && shape->rank() > 0;
    lengths.push_back(
        items.emplace_back(get(call, index, can_use ? shape->with(0, unset_lengths[index]) : hint)).dim(0));
  }
  if (!items.empty()) return {concat(items), int_tensor(lengths)};
  const Shape empty = hint ? *hint : element_shape_.value_or(written_shape_.value_or(Shape{0}));
  return {zeros(empty.with(0, 0), dtype_), int_tensor({})};
}

void ListHandle::require_index(std::int64_t index) const {
  if (index < 0 || index >= size()) fail("index {} is outside a list of {} items", index, size());
}

void ListHandle::require_dtype(const Tensor& item) const {
  if (item.dtype() != dtype_ && !is_promoted_integer(item.dtype(), dtype_))
    fail("the list holds {}, and the item is {}", dtype_, item.dtype());
}

void ListHandle::note_read(const OpCall& call) const {
  if (LoopReroller* reroller = call.interpreter().reroller()) reroller->note_read(*this);
}

Shape ListHandle::known_shape(const PartialShape& hint) const {
  PartialShape known;
  for (const PartialShape* shape : {&hint, &element_shape_, &written_shape_}) {
    if (!known) known = *shape;
    for (int axis = 0; *shape && (*shape)->rank() == known->rank() && axis < known->rank(); ++axis) {
      if ((*known)[axis] < 0) (*known)[axis] = (**shape)[axis];
    }
    if (known && !known->contains(-1)) return *known;
  }
  fail("an item that was never set is read, and the shape of the list's items is not known");
}

}  // namespace weft::tf

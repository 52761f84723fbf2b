#include "graph_model/ops/common.h"
#include "graph_model/run/interpreter.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"

namespace weft::tf {
namespace {

/// A TensorList, which ops copy before they change it, or a TensorArray, which they change in place.
class ListHandle : public Handle {
 public:
  static constexpr const char* kKind = "a list";

  ListHandle(DType dtype, PartialShape element_shape, bool grows = true)
      : dtype_(dtype), element_shape_(std::move(element_shape)), grows_(grows) {}

  std::int64_t size() const { return std::ssize(items_); }
  const PartialShape& element_shape() const { return element_shape_; }

  void resize(std::int64_t size) {
    require_room(size, sizeof(Tensor));
    items_.resize(size);
    source_rows_ = std::min(source_rows_, size);
  }

  /// The rows are cut when they are read, so a long sequence costs no work up front.
  void assign_rows(const Tensor& x) {
    element_shape_ = row_shape(x);
    items_.clear();
    resize(x.dim(0));
    source_ = x;
    source_rows_ = x.dim(0);
  }

  void set(OpCall& call, std::int64_t index, const Tensor& item) {
    if (item.dtype() != dtype_) fail("the list holds {}, and the item is {}", dtype_, item.dtype());
    if (index >= size() && grows_) resize(index + 1);
    require_index(index);
    items_[index] = item;
    written_shape_ = item.shape();
    call.interpreter().keep_past_iteration(item);
  }

  void scatter(OpCall& call, const Ints& indices, const Tensor& rows) {
    if (rows.dim(0) != indices.size()) {
      fail("there are {} indices for values of shape {}", indices.size(), rows.shape());
    }
    if (indices == Ints::sequence(indices.size()) && size() <= rows.dim(0) && (grows_ || size() == rows.dim(0))) {
      return assign_rows(rows);
    }
    const Tensors items = unstack(rows);
    for (std::size_t i = 0; i < items.size(); ++i) set(call, indices[i], items[i]);
  }

  void assign_pieces(OpCall& call, const Tensor& x, const Ints& lengths) {
    const Tensors pieces = lengths.empty() ? Tensors() : split_sizes(x, lengths);
    for (std::size_t i = 0; i < pieces.size(); ++i) set(call, static_cast<std::int64_t>(i), pieces[i]);
  }

  /// An item that was never set is zeros.
  Tensor get(OpCall& call, std::int64_t index, const PartialShape& hint) const {
    require_index(index);
    if (items_[index].defined()) return items_[index];
    if (index >= source_rows_) return zeros(known_shape(hint), dtype_);
    // An offset is part of a plan, whereas an index is an input, with which all iterations share one plan.
    if (!call.interpreter().tracing()) return gather(source_, int_scalar(index));
    return reshape(slice_axis(source_, 0, index, 1), row_shape(source_));
  }

  Tensor stacked(OpCall& call, const Ints& indices, const PartialShape& hint) const {
    if (indices.empty()) return zeros(Shape{0}.append(known_shape(hint)), dtype_);
    return stack(items_at(call, indices, hint));
  }

  /// The items joined along their first axis, and their lengths.
  Values joined(OpCall& call, const PartialShape& hint) const {
    const Tensors items = items_at(call, Ints::sequence(size()), hint);
    Ints lengths;
    for (const Tensor& item : items) lengths.push_back(item.dim(0));
    if (!items.empty()) return {concat(items), int_tensor(lengths)};
    const Shape empty = hint ? *hint : element_shape_.value_or(Shape{0});
    return {zeros(empty.with(0, 0), dtype_), int_tensor({})};
  }

 private:
  void require_index(std::int64_t index) const {
    if (index < 0 || index >= size()) fail("index {} is outside a list of {} items", index, size());
  }

  Tensors items_at(OpCall& call, const Ints& indices, const PartialShape& hint) const {
    Tensors items;
    for (const std::int64_t index : indices) items.push_back(get(call, index, hint));
    return items;
  }

  Shape known_shape(const PartialShape& hint) const {
    for (const PartialShape* shape : {&hint, &element_shape_, &written_shape_}) {
      if (*shape && !(*shape)->contains(-1)) return **shape;
    }
    fail("an item that was never set is read, and the shape of the list's items is not known");
  }

  DType dtype_;
  PartialShape element_shape_;
  PartialShape written_shape_;
  bool grows_;
  Tensors items_;
  Tensor source_;
  std::int64_t source_rows_ = 0;
};

/// A scalar, which is -1, stands for an unknown rank.
PartialShape element_shape_input(OpCall& call, int input) {
  if (input >= call.count() || call[input].rank() == 0) return std::nullopt;
  return call.shape(input);
}

std::shared_ptr<ListHandle> new_list(OpCall& call, int shape_input) {
  return std::make_shared<ListHandle>(call.dtype_attr("element_dtype"), element_shape_input(call, shape_input));
}

ListHandle& list_input(OpCall& call) { return call.handle<ListHandle>(0); }

/// Input 0, which is copied first if anything else holds it.
ListHandle& own_list(OpCall& call) {
  if (call.value(0).handle.use_count() > 1) call.value(0).handle = std::make_shared<ListHandle>(list_input(call));
  return list_input(call);
}

Values changed_list(OpCall& call) { return {call.value(0)}; }

Values list_reserve_op(OpCall& call) {
  const auto list = new_list(call, 0);
  if (call.is("TensorListReserve")) list->resize(call.integer(1));
  return {Value(list)};
}

Values list_from_tensor_op(OpCall& call) {
  const auto list = new_list(call, 1);
  list->assign_rows(call[0]);
  return {Value(list)};
}

Values list_scatter_op(OpCall& call) {
  const auto list = new_list(call, 2);
  if (call.count() > 3) list->resize(std::max<std::int64_t>(call.integer(3), 0));
  list->scatter(call, call.ints(1), call[0]);
  return {Value(list)};
}

Values list_scatter_into_op(OpCall& call) {
  own_list(call).scatter(call, call.ints(2), call[1]);
  return changed_list(call);
}

Values list_split_op(OpCall& call) {
  const auto list = new_list(call, 1);
  list->assign_pieces(call, call[0], call.ints(2));
  return {Value(list)};
}

Values list_set_op(OpCall& call) {
  ListHandle& list = own_list(call);
  list.set(call, call.is("TensorListPushBack") ? list.size() : call.integer(1), call[call.count() - 1]);
  return changed_list(call);
}

Values list_pop_op(OpCall& call) {
  ListHandle& list = own_list(call);
  const Tensor last = list.get(call, list.size() - 1, element_shape_input(call, 1));
  list.resize(list.size() - 1);
  return {call.value(0), last};
}

Values list_resize_op(OpCall& call) {
  own_list(call).resize(call.integer(1));
  return changed_list(call);
}

Tensor list_stack_op(OpCall& call) {
  const ListHandle& list = list_input(call);
  const std::int64_t expected = call.int_attr("num_elements", -1);
  if (expected >= 0 && expected != list.size()) fail("the list has {} items, and not {}", list.size(), expected);
  return list.stacked(call, Ints::sequence(list.size()), element_shape_input(call, 1));
}

Values list_concat_op(OpCall& call) {
  return list_input(call).joined(call,
                                 call.count() > 1 ? element_shape_input(call, 1) : call.shape_attr("element_shape"));
}

Tensor list_element_shape_op(OpCall& call) {
  const PartialShape& shape = list_input(call).element_shape();
  return shape ? int_tensor(*shape) : int_scalar(-1);
}

/// TensorArray ops pass this scalar along only to be ordered by it.
Tensor array_flow() { return 0.0F; }

Values new_array_op(OpCall& call) {
  const auto array = std::make_shared<ListHandle>(call.dtype_attr("dtype"), call.shape_attr("element_shape"),
                                                  call.bool_attr("dynamic_size"));
  array->resize(call.integer(0));
  return {Value(array), array_flow()};
}

Tensor array_write_op(OpCall& call) {
  ListHandle& array = list_input(call);
  if (call.is("TensorArrayWriteV3")) array.set(call, call.integer(1), call[2]);
  if (call.is("TensorArrayScatterV3")) array.scatter(call, call.ints(1), call[2]);
  if (call.is("TensorArraySplitV3")) array.assign_pieces(call, call[1], call.ints(2));
  return array_flow();
}

Values array_concat_op(OpCall& call) {
  const PartialShape rest = call.shape_attr("element_shape_except0");
  return list_input(call).joined(call, rest ? PartialShape(Shape{-1}.append(*rest)) : std::nullopt);
}

}  // namespace

OpDefs list_ops() {
  static constexpr OpDef kOps[] = {
      {"EmptyTensorList TensorListReserve", list_reserve_op},
      {"TensorListConcat TensorListConcatV2", list_concat_op, "tensor lengths"},
      {"TensorListElementShape", list_element_shape_op},
      {"TensorListFromTensor", list_from_tensor_op},
      {"TensorListGather",
       +[](OpCall& call) { return list_input(call).stacked(call, call.ints(1), element_shape_input(call, 2)); }},
      {"TensorListGetItem",
       +[](OpCall& call) { return list_input(call).get(call, call.integer(1), element_shape_input(call, 2)); }},
      {"TensorListLength TensorArraySizeV3", +[](OpCall& call) { return int_scalar(list_input(call).size()); }},
      {"TensorListPopBack", list_pop_op, "output_handle tensor"},
      {"TensorListResize", list_resize_op},
      {"TensorListScatter TensorListScatterV2", list_scatter_op},
      {"TensorListScatterIntoExistingList", list_scatter_into_op},
      {"TensorListSetItem TensorListPushBack", list_set_op},
      {"TensorListSplit", list_split_op},
      {"TensorListStack", list_stack_op},

      {"TensorArrayV3", new_array_op, "handle flow"},
      {"TensorArrayCloseV3", +[](OpCall&) { return array_flow(); }},
      {"TensorArrayConcatV3", array_concat_op, "value lengths"},
      {"TensorArrayGatherV3",
       +[](OpCall& call) { return list_input(call).stacked(call, call.ints(1), call.shape_attr("element_shape")); }},
      {"TensorArrayReadV3", +[](OpCall& call) { return list_input(call).get(call, call.integer(1), {}); }},
      {"TensorArrayWriteV3 TensorArrayScatterV3 TensorArraySplitV3", array_write_op},
  };
  return kOps;
}

}  // namespace weft::tf

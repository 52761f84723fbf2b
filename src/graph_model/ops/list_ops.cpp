#include "graph_model/ops/common.h"
#include "graph_model/ops/list_handle.h"

namespace weft::tf {
namespace {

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
  if (call.value(0).handle.use_count() > 1) call.value(0).handle = list_input(call).copy(call);
  return list_input(call);
}

Values changed_list(OpCall& call) { return {call.value(0)}; }

Values list_reserve_op(OpCall& call) {
  const auto list = new_list(call, 0);
  if (call.is("TensorListReserve")) list->resize(call.integer(1));
  if (call.is("EmptyTensorList") && call.count() > 1) list->most_items = call.integer(1);
  return {Value(list)};
}

Values list_from_tensor_op(OpCall& call) {
  const auto list = new_list(call, 1);
  list->assign_rows(call[0]);
  return {Value(list)};
}

Values list_scatter_op(OpCall& call) {
  const auto list = new_list(call, 2);
  if (call.count() > 3 && call.integer(3) >= 0) {
    list->resize(call.integer(3));
    list->allow_growth(false);
  }
  list->scatter(call, call.ints(1), call[0]);
  return {Value(list)};
}

Values list_scatter_into_op(OpCall& call) {
  ListHandle& list = own_list(call);
  list.allow_growth(true);
  list.scatter(call, call.ints(2), call[1]);
  return changed_list(call);
}

Values list_split_op(OpCall& call) {
  const auto list = new_list(call, 1);
  list->assign_pieces(call, call[0], call.ints(2));
  return {Value(list)};
}

Values list_set_op(OpCall& call) {
  ListHandle& list = own_list(call);
  list.allow_growth(call.bool_attr("resize_if_index_out_of_bounds"));
  list.set_at_input(call, 1, call[2]);
  return changed_list(call);
}

Values list_push_op(OpCall& call) {
  ListHandle& list = own_list(call);
  if (list.size() == list.most_items) fail("the list is full, with {} items", list.size());
  list.allow_growth(true);
  list.set(call, list.size(), call[1]);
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
  const std::int64_t expected = call.int_attr("num_elements");
  if (expected >= 0 && expected != list.size()) fail("the list has {} items, and not {}", list.size(), expected);
  return list.stacked(call, Ints::sequence(list.size()), element_shape_input(call, 1));
}

Values list_concat_op(OpCall& call) {
  if (call.count() == 1) return list_input(call).joined(call, call.shape_attr("element_shape"));
  return list_input(call).joined(call, element_shape_input(call, 1), call.count() > 2 ? call.ints(2) : Ints());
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
  if (call.is("TensorArrayWriteV3")) array.set_at_input(call, 1, call[2]);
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
      {"TensorListConcat TensorListConcatV2", list_concat_op},
      {"TensorListElementShape", list_element_shape_op},
      {"TensorListFromTensor", list_from_tensor_op},
      {"TensorListGather",
       +[](OpCall& call) { return list_input(call).stacked(call, call.ints(1), element_shape_input(call, 2)); }},
      {"TensorListGetItem",
       +[](OpCall& call) { return list_input(call).get_at_input(call, 1, element_shape_input(call, 2)); }},
      {"TensorListLength TensorArraySizeV3", +[](OpCall& call) { return int_scalar(list_input(call).size()); }},
      {"TensorListPopBack", list_pop_op},
      {"TensorListResize", list_resize_op},
      {"TensorListScatter TensorListScatterV2", list_scatter_op},
      {"TensorListScatterIntoExistingList", list_scatter_into_op},
      {"TensorListPushBack", list_push_op},
      {"TensorListSetItem", list_set_op},
      {"TensorListSplit", list_split_op},
      {"TensorListStack", list_stack_op},

      {"TensorArrayV3", new_array_op},
      {"TensorArrayCloseV3", +[](OpCall&) { return array_flow(); }},
      {"TensorArrayConcatV3", array_concat_op},
      {"TensorArrayGatherV3",
       +[](OpCall& call) { return list_input(call).stacked(call, call.ints(1), call.shape_attr("element_shape")); }},
      {"TensorArrayReadV3", +[](OpCall& call) { return list_input(call).get_at_input(call, 1, {}); }},
      {"TensorArrayWriteV3 TensorArrayScatterV3 TensorArraySplitV3", array_write_op},
  };
  return kOps;
}

}  // namespace weft::tf

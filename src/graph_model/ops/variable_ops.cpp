#include "engine/record.h"
#include "graph_model/format/tensor_bundle.h"
#include "graph_model/ops/common.h"
#include "graph_model/ops/resources.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

Values variable_op(OpCall& call) {
  const std::string name = resource_name(call.node());
  return {call.interpreter().state().resource(
      name, [&] { return std::make_shared<VariableHandle>(name, !call.is("VarHandleOp")); })};
}

/// Freezing a graph leaves some of these ops in place, with a constant where the variable was.
Tensor variable_value(OpCall& call) {
  return call.value(0).handle == nullptr ? call[0] : call.handle<VariableHandle>(0).read();
}

template <Tensor (*Next)(OpCall&)>
Values assigning(OpCall& call) {
  const auto computed = [&] {
    Tensor value = Next(call);
    // A pending value would keep the inputs of every earlier call alive.
    buffer_of(value);
    return value;
  };
  change_state(call, [&] { call.handle<VariableHandle>(0).assign(computed); });
  return {call.value(0)};
}

/// Input 1, which must have the variable's shape.
Tensor same_shaped(OpCall& call) { return ensure_shape(call[1], variable_value(call).shape()); }

Tensor assigned_value(OpCall& call) {
  return call.bool_attr("validate_shape") && call.handle<VariableHandle>(0).initialized() ? same_shaped(call) : call[1];
}

Tensor in_variable_type(const OpCall& call, const Tensor& sum) {
  return rounded_to(sum, call.type_attr(call.has_attr("dtype") ? "dtype" : "T"));
}

Tensor increased_value(OpCall& call) { return in_variable_type(call, variable_value(call) + same_shaped(call)); }
Tensor decreased_value(OpCall& call) { return in_variable_type(call, variable_value(call) - same_shaped(call)); }

template <Scatter Combine>
Tensor scattered_value(OpCall& call) {
  const Tensor value = variable_value(call);
  if (call.node().op.find("ScatterNd") != std::string::npos)
    return in_variable_type(call, scatter_by_policy(call, Combine, value, call[1], call[2]));
  const Shape updates = call[1].shape().append(row_shape(value));
  return in_variable_type(call, Combine(value, expand_dims(call[1], -1), broadcast_to(call[2], updates)));
}

Tensor scatter_subtracted(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return tensor_scatter_add(x, indices, -updates);
}

Tensor value_with_slice(OpCall& call) { return update_strided_slice(call, variable_value(call)); }

Tensor resource_gather_op(OpCall& call) {
  const int given = call.small_attr("batch_dims");
  const int batch_dims = given < 0 ? given + call[1].rank() : given;
  return gather(variable_value(call), call[1], batch_dims, batch_dims);
}

/// Reads the model's own checkpoint, whatever file the graph names.
Values restore_op(OpCall& call) {
  TensorBundle* checkpoint = call.interpreter().state().checkpoint;
  if (checkpoint == nullptr) fail("a checkpoint can be read only while a SavedModel loads");
  Values values;
  const Tensor slices = ensure_shape(call[2], call[1].shape());
  for (const std::string& key : call[1].data<std::string>()) {
    values.emplace_back(checkpoint->read(key, slices.data<std::string>()[values.size()]));
  }
  return values;
}

}  // namespace

OpDefs variable_ops() {
  static constexpr OpDef kOps[] = {
      {"VarHandleOp Variable VariableV2", variable_op},
      {"ReadVariableOp", variable_value},
      {"VariableShape", +[](OpCall& call) { return int_tensor(variable_value(call).shape()); }},
      {"VarIsInitializedOp IsVariableInitialized",
       +[](OpCall& call) { return Tensor(call.handle<VariableHandle>(0).initialized()); }},
      {"DisableCopyOnRead", +[](OpCall&) { return Values(); }},
      {"ResourceGather", resource_gather_op},
      {"ResourceGatherNd", +[](OpCall& call) { return gather_nd(variable_value(call), call[1]); }},
      {"AssignVariableOp Assign", assigning<assigned_value>},
      {"AssignAddVariableOp AssignAdd", assigning<increased_value>},
      {"AssignSubVariableOp AssignSub", assigning<decreased_value>},
      {"ResourceScatterUpdate ResourceScatterNdUpdate ScatterUpdate ScatterNdUpdate",
       assigning<scattered_value<tensor_scatter_update>>},
      {"ResourceScatterAdd ResourceScatterNdAdd ScatterAdd ScatterNdAdd",
       assigning<scattered_value<tensor_scatter_add>>},
      {"ResourceScatterSub ResourceScatterNdSub ScatterSub ScatterNdSub",
       assigning<scattered_value<scatter_subtracted>>},
      {"ResourceStridedSliceAssign StridedSliceAssign", assigning<value_with_slice>},
      {"RestoreV2", restore_op},
  };
  return kOps;
}

}  // namespace weft::tf

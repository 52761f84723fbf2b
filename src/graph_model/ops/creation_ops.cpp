#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

Tensor range_op(OpCall& call) {
  const double start = call.number(0);
  const double limit = call.number(1);
  const double delta = call.number(2);
  // `range` would count down.
  if (delta != 0 && (limit - start) * delta <= 0) return zeros({0}, call[0].dtype());
  return range(start, limit, delta, call[0].dtype());
}

Tensor one_hot_op(OpCall& call) {
  const Tensor hot = one_hot(call[0], call.integer(1), {.axis = call.small_attr("axis", -1)});
  return call.count() < 4 ? cast(hot, call.dtype_attr("T")) : where(cast(hot, DType::Bool), call[2], call[3]);
}

}  // namespace

OpDefs creation_ops() {
  static constexpr OpDef kOps[] = {
      {"Fill", +[](OpCall& call) { return fill(call.shape(0), reshape(call[1], {})); }},
      {"Ones", +[](OpCall& call) { return ones(call.shape(0), call.dtype_attr("T")); }},
      {"Zeros", +[](OpCall& call) { return zeros(call.shape(0), call.dtype_attr("T")); }},
      {"Empty", +[](OpCall& call) { return zeros(call.shape(0), call.dtype_attr("dtype")); }},
      {"OnesLike", ones_like},
      {"ZerosLike", zeros_like},
      {"LinSpace", +[](OpCall& call) { return linspace(call.number(0), call.number(1), call.integer(2)); }},
      {"OneHot", one_hot_op},
      {"Range", range_op},
  };
  return kOps;
}

}  // namespace weft::tf

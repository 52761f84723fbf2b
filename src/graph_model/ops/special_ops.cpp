#include "graph_model/ops/common.h"
#include "ops/special_functions.h"

namespace weft::tf {

OpDefs special_ops() {
  static constexpr OpDef kOps[] = {
      {"BesselI0 BesselI0e BesselI1 BesselI1e Betainc Digamma Erfinv Igamma Igammac Lgamma Ndtri NextAfter Polygamma "
       "Zeta",
       +[](OpCall& call) { return special_function(call.node().op, call.tensors()); }},
  };
  return kOps;
}

}  // namespace weft::tf

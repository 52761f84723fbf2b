// JavaScript trains in one process, so src/distributed is left out.
#include "core/check.h"
#include "distributed/rank_sums.h"
#include "weft/distributed.h"

namespace weft::distributed {

int rank() { return 0; }

Tensors RankSums::operator()(const Tensors&) { fail("WebAssembly cannot train across processes"); }

}  // namespace weft::distributed

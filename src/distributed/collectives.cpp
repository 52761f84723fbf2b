#include "core/check.h"
#include "distributed/job.h"
#include "engine/record.h"
#include "weft/ops/math.h"

namespace weft::distributed {

Tensor all_reduce(const Tensor& x, Reduction reduction) {
  const bool is_mean = reduction == Reduction::Mean;
  Check{"all_reduce"}(x.dtype() == DType::Float32 || (x.dtype() == DType::Int32 && !is_mean),
                      "it takes float32{}, not {}", is_mean ? " for a mean" : " or int32", x.dtype());
  if (size() == 1) return x;
  const BufferPtr& values = buffer_of(x);
  require_agreement("all_reduce",
                    fmt::format("{} and reduction {}", to_string(type_of(x)), static_cast<int>(reduction)));
  if (x.size() == 0) return x;
  const Transfer transfer =
      tensor_transport().start_all_reduce(values, x.dtype(), is_mean ? Reduction::Sum : reduction);
  const Tensor result = from_buffer(type_of(x), transfer());
  return is_mean ? result / static_cast<float>(size()) : result;
}

Tensor broadcast(const Tensor& x, int root) {
  const Check check{"broadcast"};
  check(root >= 0 && root < size(), "the root must be a rank from 0 to {}, got {}", size() - 1, root);
  check(x.dtype() != DType::String, "it does not take strings");
  if (size() == 1) return x;
  const BufferPtr& values = buffer_of(x);
  require_agreement("broadcast", fmt::format("{} from rank {}", to_string(type_of(x)), root));
  return x.size() == 0 ? x : from_buffer(type_of(x), tensor_transport().broadcast(values, root));
}

void barrier() { require_agreement("barrier"); }

}  // namespace weft::distributed

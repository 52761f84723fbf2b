#pragma once

#include <string>

#include "core/primitive.h"
#include "weft/tensor.h"

namespace weft {

/// A check of int32 indices that runs with the plan, for those whose values are not known yet. Make each one once.
class IndexCheck {
 public:
  /// The message is "<subject>: <noun> 7 is not in [0, 4]".
  IndexCheck(std::string subject, std::string noun);

  /// The same indices. Computing them throws unless all are in [0, limit).
  Tensor operator()(const Tensor& indices, std::int64_t limit) const;

 private:
  std::shared_ptr<const HostKernel> kernel_;
};

}  // namespace weft

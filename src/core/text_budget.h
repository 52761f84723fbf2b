#pragma once

#include <cstdint>

#include "core/check.h"
#include "weft/limits.h"

namespace weft {

/// Counts the text of one string tensor, which its shape does not bound, and throws past the limit.
class TextBudget {
 public:
  void spend(std::size_t bytes) {
    spent_ += bytes;
    if (spent_ > limit_) fail("the text of a string tensor is too large: the limit tensor_bytes is {}", limit_);
  }

 private:
  std::uint64_t limit_ = limits().tensor_bytes;
  std::uint64_t spent_ = 0;
};

}  // namespace weft

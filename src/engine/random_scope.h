#pragma once

#include "weft/engine.h"

namespace weft {

/// While this lives, the thread's unseeded random ops draw from `stream` and advance it, and leave the global stream
/// alone. So what other threads draw meanwhile cannot change their values.
class RandomScope {
 public:
  explicit RandomScope(RandomState& stream);
  RandomScope(const RandomScope&) = delete;
  RandomScope& operator=(const RandomScope&) = delete;
  ~RandomScope();

  static bool is_open();

 private:
  RandomState* outer_;
};

}  // namespace weft

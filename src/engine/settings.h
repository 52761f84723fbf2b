#pragma once

#include "core/backend.h"

namespace weft {

/// The flags and the back end at one moment. Equal settings are one object, which lives for ever, so that its address
/// can key a plan.
struct Settings {
  Flags flags;
  const Backend* backend;
  PlanOptions plan;
};

const Settings& settings();

}  // namespace weft

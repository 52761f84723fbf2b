#pragma once

#include <utility>

#include "plan/schedule.h"

namespace weft::gpu {

/// Gives `lower(graph, policy)` for a policy whose shaders stay within the device's limit on bindings.
///
/// A fusion policy counts loads, not bindings, and uniforms and repeated loads of one value need no binding each. So
/// most graphs fit under the `generous` policy, which fuses more. The `strict` one is used only if `fits` refuses that
/// result.
template <class Lower, class Fits>
auto lower_within_binding_limit(Graph graph, const plan::FusionPolicy& generous, const plan::FusionPolicy& strict,
                                Lower lower, Fits fits) {
  if (auto lowered = lower(graph, generous); fits(lowered)) return lowered;
  return lower(std::move(graph), strict);
}

}  // namespace weft::gpu

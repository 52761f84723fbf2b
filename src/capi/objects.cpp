#include "capi/objects.h"

#include <algorithm>

#include "engine/evaluate.h"

namespace weft::capi {

Tensors Function::operator()(const Tensors& inputs) {
  const auto is_string = [](const Tensor& input) { return input.dtype() == DType::String; };
  if (!reads_values_ && std::none_of(inputs.begin(), inputs.end(), is_string)) {
    try {
      return call_later(compiled_, inputs);
    } catch (const TraceError&) {
      reads_values_ = true;
    }
  }
  return body_(inputs);
}

}  // namespace weft::capi

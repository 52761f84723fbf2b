#pragma once

#include "capi/call.h"
#include "layers/hosted/hosted_model.h"

namespace weft::capi {

struct HostedLayers : Object, layer_impl::HostedModel {
  using HostedModel::HostedModel;
};

/// `count` tensors, of which some are undefined. The argument `name` has the others, and "<name>At" their positions.
Tensors optional_tensors(const Call& c, const std::string& name, std::size_t count);

}  // namespace weft::capi

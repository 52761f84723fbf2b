#pragma once

#include "capi/call.h"
#include "layers/hosted/hosted_model.h"

namespace weft::capi {

struct HostedLayers : Object, layer_impl::HostedModel {
  using HostedModel::HostedModel;
};

/// A list with an entry for each of `count` places, from the tensors that are there and their "<name>At".
Tensors spread_out(const Call& c, const std::string& name, std::size_t count);

}  // namespace weft::capi

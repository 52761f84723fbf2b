// What the loader of any model shares with the loader of layers models.
#pragma once

#include "core/check.h"
#include "io/url.h"
#include "weft/model.h"

namespace weft::layer_impl {

/// Describes a layers model, and lists all layers, options and arguments in it that weft lacks. Throws if the file is
/// damaged.
ModelOverview inspect(const io::ModelArtifacts& artifacts);

/// Artifacts do not know their file, which messages must name.
template <class Action>
auto naming_file(std::string_view url, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    Check{without_query(url)}.fail("{}", error.what());
  }
}

}  // namespace weft::layer_impl

// Loading the model that the options name, and keeping a command from writing over what it reads.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/options.h"
#include "weft/model.h"

namespace weft::cli {

/// The model, with the weights of --weights.
std::shared_ptr<Model> open_model(const ModelOptions& options, const io::LoadOptions& loading);
inline std::shared_ptr<Model> open_model(const ModelOptions& options) {
  return open_model(options, options.load_options());
}

bool is_saved_model(const std::string& url);
/// `wanted`, unless the model takes batches of only one size.
std::int64_t batch_size_for(const Model& model, std::int64_t wanted);

/// Whether the model has weights that came from no file. One that does not know its input has none until it has run.
bool lacks_weights(const Model& model);
void require_weights(const Model& model, const ModelOptions& options);

/// Whether two URLs lead to one file or one model, which exists.
bool is_same_place(const std::string& a, const std::string& b);
/// Throws if writing `output`, as `option` asks, would replace one of `inputs`.
void refuse_to_replace(const std::vector<std::string>& inputs, const std::string& output, std::string_view option);

}  // namespace weft::cli

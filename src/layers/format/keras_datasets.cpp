// The layout that weight_folders.cpp reads, with the names and numbers that Keras 3 expects.
#include <map>
#include <numeric>

#include "layers/format/keras_writer.h"
#include "layers/network.h"
#include "layers/portable/portable.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::layer_impl {
namespace {

bool is_quantized(const Layer::State& layer) { return !layer.config["quantization"].is_null(); }

/// weft holds the codes of a quantized kernel as floats.
Tensor as_codes_if_whole(const Tensor& value) {
  for (const DType dtype : {DType::Int8, DType::UInt8}) {
    Tensor codes = cast(value, dtype);
    if (value.rank() > 1 && all(cast(codes, value.dtype()) == value).item<bool>()) return codes;
  }
  return value;
}

/// One for each position of the output. A config may leave out those of the unknown tokens and of the padding.
Tensor idf_weights(const Json& config) {
  std::vector<float> weights;
  for (const Json& weight : config["idf_weights"].items()) weights.push_back(static_cast<float>(weight.as_number()));
  const auto listed = static_cast<std::int64_t>(config["vocabulary"].size());
  const float average = std::accumulate(weights.begin(), weights.end(), 0.0F) / static_cast<float>(weights.size());
  weights.insert(weights.begin(), std::max<std::int64_t>(config.get_int("vocabulary_size", listed) - listed, 0),
                 average);
  if (config.get_bool("pad_to_max_tokens", false)) weights.resize(config.get_int("max_tokens"));
  return tensor(weights);
}

class DatasetLister {
 public:
  void visit(const Layer& layer, const std::string& folder) {
    const Layer::State& state = state_of(layer);
    if (!visited_.insert(&state).second) return;
    add_parameters(state, folder);
    if (state.carried_states) {
      for (const Variable& carried : state.carried_states(true)) add(folder, carried.value());
    }
    if (!state.config["idf_weights"].is_null()) {
      datasets.push_back({folder + "vars/idf_weights", idf_weights(state.config)});
      if (state.class_name == "TextVectorization")
        datasets.push_back({folder + "_lookup_layer/vars/idf_weights", datasets.back().value});
    }
    for (const Sublayer& inner : state.sublayers) visit(inner.layer, within(folder, inner.folder));
    if (!state.network) return;
    std::map<std::string, int> counts;
    for (const Layer& inner : state.network->layers) {
      const std::string stem = snake_case(split_name(inner.class_name(), ">").back());
      const int number = counts[stem]++;
      visit(inner, fmt::format("{}layers/{}{}/", folder, stem, number > 0 ? fmt::format("_{}", number) : ""));
    }
  }

  NamedTensors datasets;

 private:
  static std::string within(const std::string& folder, const std::string& inner) {
    return inner.empty() ? folder : folder + inner.substr(inner.starts_with('/') ? 1 : 0) + "/";
  }

  void add(const std::string& folder, Tensor value) {
    datasets.push_back({fmt::format("{}vars/{}", folder, numbers_[folder]++), std::move(value)});
  }

  void add_parameters(const Layer::State& layer, const std::string& folder) {
    const auto value_of = [&](std::size_t index) {
      const Parameter::State& parameter = *layer.parameters[index];
      require(parameter.variable().defined(),
              "weight {} does not exist yet: start the model with layers::input, or call it", parameter.full_name);
      return parameter.variable().value();
    };
    for (std::size_t i = 0; i < layer.parameters.size(); ++i) {
      if (layer.parameters[i]->is_adapter) continue;
      Tensor value = value_of(i);
      if (i + 2 < layer.parameters.size() && layer.parameters[i + 1]->is_adapter) {
        if (!is_quantized(layer)) {
          value = with_low_rank_update(layer.config, value, value_of(i + 1), value_of(i + 2));
        } else {
          require(!any(value_of(i + 2) != 0).item<bool>(),
                  "layer {}: Keras keeps a low-rank update within the kernel, and this one is quantized", layer.name);
        }
      }
      add(within(folder, layer.parameters[i]->folder), is_quantized(layer) ? as_codes_if_whole(value) : value);
    }
  }

  std::unordered_set<const void*> visited_;
  std::map<std::string, int> numbers_;
};

}  // namespace

NamedTensors keras_datasets(const Layer& model) {
  DatasetLister lister;
  lister.visit(model, "");
  return std::move(lister.datasets);
}

}  // namespace weft::layer_impl

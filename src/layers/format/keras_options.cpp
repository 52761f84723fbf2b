#include <algorithm>

#include "layers/format/keras.h"
#include "layers/layer_state.h"

namespace weft::layer_impl {
namespace {

/// An option that is set for the classes whose numbers differ from TF.js's.
struct KerasBehaviour {
  std::string_view class_name;
  std::string_view option;
  /// Absent for both versions.
  std::optional<ModelOrigin> only_in;
};

constexpr KerasBehaviour kKerasBehaviours[] = {
    {"BatchNormalization", "moving_statistics_when_frozen"},
    {"UpSampling2D", "half_pixel_centers"},
    {"Resizing", "half_pixel_centers"},
    {"CenterCrop", "exact_window"},
    {"GlobalAveragePooling1D", "skip_masked"},
    {"LeakyReLU", "keeps_mask"},
    {"ELU", "keeps_mask"},
    {"ThresholdedReLU", "keeps_mask"},
    {"Softmax", "keeps_mask"},
    {"Rescaling", "keeps_mask"},
    {"RNN", "states_in_cell_order"},
    {"RandomCrop", "resize_in_inference", ModelOrigin::Keras2},
    {"Softmax", "zero_masked", ModelOrigin::Keras3},
    {"MultiHeadAttention", "zero_masked", ModelOrigin::Keras3},
    {"MultiHeadAttention", "consumes_masks", ModelOrigin::Keras3},
    {"GroupedQueryAttention", "zero_masked", ModelOrigin::Keras3},
    {"Add", "union_of_masks", ModelOrigin::Keras3},
    {"Subtract", "union_of_masks", ModelOrigin::Keras3},
    {"Average", "union_of_masks", ModelOrigin::Keras3},
    {"Multiply", "union_of_masks", ModelOrigin::Keras3},
    {"Maximum", "union_of_masks", ModelOrigin::Keras3},
    {"Minimum", "union_of_masks", ModelOrigin::Keras3},
    {"Concatenate", "union_of_masks", ModelOrigin::Keras3},
};

void rename_option(Json& config, std::string_view from, std::string_view to) {
  if (!config.contains(from)) return;
  config.set(to, config[from]).erase(from);
}

void import_initializer(Json& initializer) {
  std::string name = initializer.get_string("class_name");
  if (name.ends_with("Initializer")) name.resize(name.size() - std::string_view("Initializer").size());
  if (name.starts_with("Lecun")) name[2] = 'C';
  initializer = class_json(name, initializer["config"]);
}

void import_regularizer(Json& regularizer) {
  const std::string name = regularizer.get_string("class_name");
  if (name != "L1" && name != "L2" && name != "L1L2") return;
  const Json& config = regularizer["config"];
  regularizer =
      class_json("L1L2", Json::object({{"l1", config.get_number("l1", 0)}, {"l2", config.get_number("l2", 0)}}));
}

void import_activation(Json& activation, ModelOrigin origin) {
  if (activation.is_object()) import_keras_layer(activation, origin);
  if (activation == Json("hard_sigmoid") && origin == ModelOrigin::Keras3) activation = "relu6_sigmoid";
  if (activation == Json("silu")) activation = "swish";
  if (activation == Json("softmax_v2")) activation = "softmax";
}

// The layer adds the prefixes itself, and derives a backward layer that only mirrors the forward one.
void import_directions(Json& config) {
  for (const auto& [key, prefix] : {std::pair("layer", "forward_"), std::pair("backward_layer", "backward_")}) {
    if (!config[key].contains("config")) continue;
    Json& inner = *config.find(key)->find("config");
    std::string name = inner.get_string("name", "");
    while (name.starts_with(prefix)) name.erase(0, std::string_view(prefix).size());
    inner.set("name", name).set("zero_output_for_mask", inner.get_bool("return_sequences", false));
  }
  Json mirrored = config["layer"]["config"];
  mirrored.set("go_backwards", !mirrored.get_bool("go_backwards", false));
  if (mirrored == config["backward_layer"]["config"]) config.erase("backward_layer");
}

}  // namespace

void import_keras_options(const std::string& class_name, Json& config, ModelOrigin origin) {
  for (auto& [key, value] : config.mutable_members()) {
    if (key == "activation" || key == "recurrent_activation") import_activation(value, origin);
    if (key == "cells") {
      for (Json& cell : value.mutable_items()) import_keras_layer(cell, origin);
    }
    if (key == "dtype" && !value.is_null()) value = nearest_dtype(value);
    if (!value.contains("class_name")) continue;
    if (key == "layer" || key == "backward_layer" || key == "cell") import_keras_layer(value, origin);
    if (key.ends_with("_initializer")) import_initializer(value);
    if (key.ends_with("_regularizer")) import_regularizer(value);
  }
  rename_option(config, "batch_shape", "batch_input_shape");
  for (const KerasBehaviour& behaviour : kKerasBehaviours) {
    if (behaviour.class_name == class_name && behaviour.only_in.value_or(origin) == origin)
      config.set(behaviour.option, true);
  }
  if (config.contains("go_backwards"))
    config.set("zero_output_for_mask", config.get_bool("zero_output_for_mask", false));
  if (class_name == "LeakyReLU") rename_option(config, "negative_slope", "alpha");
  if (class_name == "BatchNormalization" && config["axis"].size() == 1) config.set("axis", config["axis"].at(0));
  if (class_name.starts_with("Separable")) {  // Keras 2 writes these although the layer has no such weight.
    for (const char* key : {"kernel_initializer", "kernel_regularizer", "kernel_constraint"}) config.erase(key);
  }
  if (class_name == "Bidirectional") import_directions(config);
}

}  // namespace weft::layer_impl

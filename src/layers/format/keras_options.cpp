#include <algorithm>

#include "layers/format/keras.h"
#include "layers/layer_state.h"
#include "layers/registry.h"

namespace weft::layer_impl {
namespace {

/// An option that is set for the classes whose numbers differ from TF.js's.
struct KerasBehaviour {
  std::string_view class_name;
  std::string_view option;
  /// Absent for both versions.
  std::optional<Library> only_in;
  Json value = true;
};

const KerasBehaviour kKerasBehaviours[] = {
    {"BatchNormalization", "moving_statistics_when_frozen"},
    {"BatchNormalization", "masked_statistics"},
    {"BatchNormalization", "fused_for_images", Library::Keras2},
    {"GroupNormalization", "masked_statistics", Library::Keras2},
    {"UnitNormalization", "epsilon", Library::Keras3, 1e-24},
    {"Dot", "epsilon", Library::Keras2, 1e-12},
    {"Dot", "epsilon", Library::Keras3, 1e-14},
    {"Embedding", "negative_indices", Library::Keras3},
    {"ReversibleEmbedding", "negative_indices", Library::Keras3},
    {"CategoryEncoding", "drops_unknown_tokens", Library::Keras3},
    {"StringLookup", "encodes_as_float", Library::Keras2},
    {"IntegerLookup", "encodes_as_float", Library::Keras2},
    {"TextVectorization", "encodes_as_float", Library::Keras2},
    {"TimeDistributed", "steps_of", Library::Keras2, "keras2"},
    {"TimeDistributed", "steps_of", Library::Keras3, "keras3"},
    {"RandomFlip", "flips_together", Library::Keras3},
    {"RandomHeight", "half_pixel_centers"},
    {"RandomWidth", "half_pixel_centers"},
    {"UpSampling2D", "half_pixel_centers"},
    {"Resizing", "half_pixel_centers"},
    {"Resizing", "keeps_integers", Library::Keras3},
    {"CenterCrop", "exact_window"},
    {"GlobalAveragePooling1D", "skip_masked"},
    {"LeakyReLU", "keeps_mask"},
    {"ELU", "keeps_mask"},
    {"ThresholdedReLU", "keeps_mask"},
    {"Softmax", "keeps_mask"},
    {"Rescaling", "keeps_mask", Library::Keras3},
    {"Rescaling", "keeps_mask", Library::Keras2, false},
    {"Normalization", "keeps_mask", Library::Keras2, false},
    {"Identity", "keeps_mask", Library::Keras2, false},
    {"Softmax", "broadcasts_mask"},
    {"GlobalMaxPooling1D", "ties_share_gradient"},
    {"GlobalMaxPooling2D", "ties_share_gradient"},
    {"GlobalMaxPooling3D", "ties_share_gradient"},
    {"RNN", "states_in_cell_order"},
    {"RandomCrop", "resize_in_inference", Library::Keras2},
    {"Softmax", "zero_masked", Library::Keras3},
    {"MultiHeadAttention", "zero_masked", Library::Keras3},
    {"MultiHeadAttention", "consumes_masks", Library::Keras3},
    {"GroupedQueryAttention", "zero_masked", Library::Keras3},
    {"Add", "union_of_masks", Library::Keras3},
    {"Subtract", "union_of_masks", Library::Keras3},
    {"Average", "union_of_masks", Library::Keras3},
    {"Multiply", "union_of_masks", Library::Keras3},
    {"Maximum", "union_of_masks", Library::Keras3},
    {"Minimum", "union_of_masks", Library::Keras3},
    {"Concatenate", "union_of_masks", Library::Keras3},
};

void rename_option(Json& config, std::string_view from, std::string_view to) {
  if (!config.contains(from)) return;
  config.set(to, config[from]).erase(from);
}

void import_initializer(Json& initializer) {
  std::string name = initializer.get_string("class_name");
  if (name.ends_with("Initializer")) name.resize(name.size() - std::string_view("Initializer").size());
  if (name.starts_with("Lecun")) name[2] = 'C';
  Json config = initializer["config"];
  const bool scales =
      name.starts_with("Glorot") || name.starts_with("He") || name.starts_with("LeCun") || name == "VarianceScaling";
  if (scales) config.set("as_keras", true);
  initializer = class_json(name, std::move(config));
}

void import_regularizer(Json& regularizer) {
  const std::string name = regularizer.get_string("class_name");
  if (name != "L1" && name != "L2" && name != "L1L2") return;
  Json config = regularizer["config"];
  for (const char* term : {"l1", "l2"}) config.set(term, config.get_number(term, 0));
  regularizer = class_json("L1L2", std::move(config));
}

void import_activation(Json& activation, Library origin) {
  if (activation.is_object()) import_keras_layer(activation, origin);
  if (activation == Json("hard_sigmoid") && origin == Library::Keras3) activation = "relu6_sigmoid";
  if (activation == Json("silu")) activation = "swish";
  if (activation == Json("softmax_v2")) activation = "softmax";
}

/// The mode of a quantized policy becomes an option, so that a class without a quantized form refuses it.
void import_quantization(Json& config) {
  const Json policy = config["dtype"];
  const Json& name = policy.is_object() ? policy["config"]["name"] : policy;
  const std::size_t end = name.is_string() ? name.as_string().find("_from_") : std::string::npos;
  const Json mode = end != std::string::npos ? Json(name.as_string().substr(0, end)) : policy["config"]["mode"];
  if (!mode.is_null()) config.set("quantization", mode).set("dtype", "float32");
}

void mark_frozen_cell(Json& config) {
  if (!config.get_bool("trainable", true) && !config.contains("cells")) config.set("frozen_cell", true);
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

void set_keras_behaviours(const std::string& class_name, Json& config, Library origin) {
  for (const KerasBehaviour& behaviour : kKerasBehaviours) {
    if (behaviour.class_name == class_name && behaviour.only_in.value_or(origin) == origin)
      config.set(behaviour.option, behaviour.value);
  }
  // In Keras 3 the penalty is on each projection, and only for grouped queries also on the layer.
  if (origin == Library::Keras3 && (class_name == "MultiHeadAttention" || class_name == "GroupedQueryAttention") &&
      !config["activity_regularizer"].is_null()) {
    config.set("projection_regularizer", config["activity_regularizer"]);
    if (class_name == "MultiHeadAttention") config.erase("activity_regularizer");
  }
  if (config.get_bool("synchronized", false)) config.erase("fused_for_images");
  const bool gate_by_gate = class_name.starts_with("ConvLSTM") || config["implementation"] == Json(1) ||
                            config.get_number("recurrent_dropout", 0) > 0;
  const bool has_gates =
      class_name.starts_with("ConvLSTM") || class_name.starts_with("LSTM") || class_name.starts_with("GRU");
  if (has_gates && gate_by_gate) config.set("dropout_for_each_gate", true);
}

bool has_keras_behaviour(const std::string& class_name, const Json& config) {
  const auto is_set = [&](const KerasBehaviour& behaviour) {
    return behaviour.class_name == class_name && config[behaviour.option] == behaviour.value;
  };
  return config.contains("zero_output_for_mask") ||
         std::any_of(std::begin(kKerasBehaviours), std::end(kKerasBehaviours), is_set);
}

void import_keras_options(const std::string& class_name, Json& config, Library origin) {
  import_quantization(config);
  for (auto& [key, value] : config.mutable_members()) {
    if (key == "activation" || key == "recurrent_activation") import_activation(value, origin);
    if (key == "cells" || (key == "layers" && class_name == "Pipeline")) {
      for (Json& cell : value.mutable_items()) import_keras_layer(cell, origin);
    }
    if (key == "dtype" && !value.is_null()) value = nearest_dtype(value);
    if (!value.contains("class_name")) continue;
    if (key == "layer" || key == "backward_layer" || key == "cell") import_keras_layer(value, origin);
    if (key.ends_with("_initializer")) import_initializer(value);
    if (key.ends_with("_regularizer")) import_regularizer(value);
  }
  rename_option(config, "batch_shape", "batch_input_shape");
  set_keras_behaviours(class_name, config, origin);
  if (is_registered(class_name) && !class_name.starts_with(kHostClassPrefix))
    config.set("inner_layers_of_keras", origin == Library::Keras2 ? 2 : 3);
  // A cell is no layer of its own here, so a frozen cell in a trainable layer is marked with an option.
  if (config.get_bool("trainable", true) && config["cell"].contains("config")) {
    Json& cell = *config.find("cell")->find("config");
    mark_frozen_cell(cell);
    if (Json* stacked = cell.find("cells")) {
      for (Json& each : stacked->mutable_items()) mark_frozen_cell(*each.find("config"));
    }
  }
  if (config.contains("go_backwards"))
    config.set("zero_output_for_mask", config.get_bool("zero_output_for_mask", false));
  if (class_name == "MultiHeadAttention" && origin == Library::Keras2) {
    // Keras 2 counts these from the end of a tensor that has an axis for the heads, which no option of weft's does.
    const Ints axes = config.get_ints("attention_axes", {});
    if (std::any_of(axes.begin(), axes.end(), [](std::int64_t axis) { return axis < 0; }))
      rename_option(config, "attention_axes", "negative attention_axes");
  }
  if (class_name == "LeakyReLU") rename_option(config, "negative_slope", "alpha");
  if (class_name == "BatchNormalization" && config["axis"].size() == 1) config.set("axis", config["axis"].at(0));
  if (class_name.starts_with("Separable")) {  // Keras 2 writes these although the layer has no such weight.
    for (const char* key : {"kernel_initializer", "kernel_regularizer", "kernel_constraint"}) config.erase(key);
  }
  if (class_name == "Bidirectional") import_directions(config);
}

}  // namespace weft::layer_impl

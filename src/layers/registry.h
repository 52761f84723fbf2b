// The classes of layer, by name.
#pragma once

#include <span>
#include <string_view>

#include "weft/layers/layer.h"

namespace weft::layer_impl {

struct LayerClass {
  std::string_view name;
  /// `variant` tells apart the classes that share a definition. It is mostly the number of spatial axes.
  LayerFunction (*define)(LayerSetup& setup, int variant);
  int variant = 0;
};

// The tables of the files in kinds/. There, standard/ has the usual layers and the helpers that all share. Both
// preprocessing/ (images, audio, text and categories) and ops/ (the "Op" layer) build on it, and not on each other.
std::span<const LayerClass> activation_classes();
std::span<const LayerClass> attention_classes();
std::span<const LayerClass> audio_classes();
std::span<const LayerClass> augmentation_classes();
std::span<const LayerClass> category_classes();
std::span<const LayerClass> convolution_classes();
std::span<const LayerClass> dense_classes();
std::span<const LayerClass> histogram_classes();
std::span<const LayerClass> merge_classes();
std::span<const LayerClass> noise_classes();
std::span<const LayerClass> normalization_classes();
std::span<const LayerClass> op_classes();
std::span<const LayerClass> pooling_classes();
std::span<const LayerClass> image_classes();
std::span<const LayerClass> recurrent_classes();
std::span<const LayerClass> reshaping_classes();
std::span<const LayerClass> text_classes();
std::span<const LayerClass> wrapper_classes();

/// Starts the class name of a layer that is defined in JavaScript, which the engine cannot call. See hosted/.
inline constexpr std::string_view kHostClassPrefix = "Host>";

/// Empty if there is none. A registered class comes before a built-in one.
LayerDefinition find_definition(std::string_view class_name);
bool is_registered(std::string_view class_name);
/// Whether an "Op" layer can stand for this function.
bool has_op(std::string_view name);

}  // namespace weft::layer_impl

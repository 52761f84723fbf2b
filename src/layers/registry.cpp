#include "layers/registry.h"

#include <map>
#include <mutex>
#include "weft/error.h"

namespace weft {
namespace {

struct CustomClasses {
  std::mutex mutex;
  std::map<std::string, LayerDefinition, std::less<>> definitions;

  static CustomClasses& get() {
    static CustomClasses classes;
    return classes;
  }
  LayerDefinition find(std::string_view class_name) {
    if (class_name.starts_with(layer_impl::kHostClassPrefix)) {
      return [](LayerSetup&) -> LayerFunction {
        return [](LayerCall&) -> Tensors {
          throw Error("its class is defined in JavaScript, where the engine cannot call it");
        };
      };
    }
    const std::lock_guard lock(mutex);
    const auto found = definitions.find(class_name);
    return found != definitions.end() ? found->second : nullptr;
  }
};

}  // namespace

void register_layer(std::string_view class_name, LayerDefinition definition) {
  CustomClasses& classes = CustomClasses::get();
  const std::lock_guard lock(classes.mutex);
  classes.definitions[std::string(class_name)] = std::move(definition);
}

namespace layer_impl {

bool is_registered(std::string_view class_name) { return CustomClasses::get().find(class_name) != nullptr; }

LayerDefinition find_definition(std::string_view class_name) {
  if (LayerDefinition custom = CustomClasses::get().find(class_name)) return custom;
  for (const auto table :
       {convolution_classes, normalization_classes, activation_classes, dense_classes, merge_classes, pooling_classes,
        reshaping_classes, noise_classes, recurrent_classes, wrapper_classes, attention_classes, op_classes,
        image_classes, augmentation_classes, category_classes, text_classes, audio_classes, histogram_classes}) {
    for (const LayerClass& entry : table()) {
      if (entry.name == class_name) return [&entry](LayerSetup& setup) { return entry.define(setup, entry.variant); };
    }
  }
  return nullptr;
}

}  // namespace layer_impl
}  // namespace weft

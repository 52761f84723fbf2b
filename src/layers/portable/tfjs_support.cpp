#include "layers/portable/tfjs_support.h"

#include <algorithm>

#include "layers/format/topology.h"
#include "layers/kinds/standard/common.h"
#include "layers/registry.h"

namespace weft::layer_impl {
namespace {

constexpr std::string_view kTfjsClasses =
    "Activation Add AlphaDropout Average AveragePooling1D AveragePooling2D AveragePooling3D BatchNormalization "
    "Bidirectional CategoryEncoding CenterCrop Concatenate Conv1D Conv2D Conv2DTranspose Conv3D Conv3DTranspose "
    "ConvLSTM2D ConvLSTM2DCell Cropping2D Dense DepthwiseConv2D Dot Dropout ELU Embedding Flatten GRU GRUCell "
    "GaussianDropout GaussianNoise GlobalAveragePooling1D GlobalAveragePooling2D GlobalMaxPooling1D GlobalMaxPooling2D "
    "InputLayer LSTM LSTMCell LayerNormalization LeakyReLU Masking MaxPooling1D MaxPooling2D MaxPooling3D Maximum "
    "Minimum Multiply PReLU Permute RNN RandomWidth ReLU RepeatVector Rescaling Reshape Resizing SeparableConv2D "
    "SimpleRNN SimpleRNNCell Softmax SpatialDropout1D StackedRNNCells ThresholdedReLU TimeDistributed UpSampling2D "
    "ZeroPadding2D";

/// The classes that TF.js runs with the channels first. Its others ignore that, fail, or compute something else.
constexpr std::string_view kTfjsChannelsFirst =
    "Conv2D Cropping2D DepthwiseConv2D Flatten GlobalAveragePooling2D GlobalMaxPooling2D AveragePooling2D MaxPooling2D "
    "AveragePooling3D MaxPooling3D Conv2DTranspose Conv3DTranspose UpSampling2D ZeroPadding2D";

bool is_word_of(std::string_view list, std::string_view word) {
  const std::vector<std::string_view> words = split_name(list, " ");
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool differs_from(const Json& option, double usual) {
  if (option.is_array())
    return std::any_of(option.items().begin(), option.items().end(),
                       [&](const Json& item) { return differs_from(item, usual); });
  return option.is_number() && option.as_number() != usual;
}

bool is_last_axis(const Json& axis, int rank) {
  const Ints axes = axis.is_null() ? Ints(-1) : axis.as_ints();
  return axes.size() == 1 && (axes[0] == -1 || axes[0] == rank - 1);
}

std::string inner_objection(const Json& description, int rank) {
  if (description.is_null()) return {};
  if (!describes_model(description)) {
    const std::string& class_name = description.get_string("class_name");
    const std::string objection = tfjs_objection(class_name, description["config"], rank);
    return objection.empty() ? "" : fmt::format("in its {}, {}", class_name, objection);
  }
  for (const Json& layer : described_layers(description)) {
    if (tfjs_gives_mask(layer.get_string("class_name"), layer["config"], false))
      return "TF.js would not hand its masks on";
    if (std::string objection = inner_objection(layer, -1); !objection.empty()) return objection;
  }
  return {};
}

/// The option whose value TF.js lacks, if there is one.
std::string_view foreign_option(const std::string& class_name, const Json& config, int rank) {
  for (const char* flag : {"reset_after", "keepdims", "time_major", "rms_scaling", "exact_window", "renorm",
                           "antialias", "pad_to_aspect_ratio"}) {
    if (config.get_bool(flag, false)) return flag;
  }
  for (const char* key : {"activation", "recurrent_activation"}) {
    if (!tfjs_has_activation(config[key])) return key;
  }
  const bool transposed = class_name.ends_with("Transpose");
  if (config["dtype"] == Json("float64") && class_name == "Rescaling") return "dtype";
  if (!config["quantization"].is_null()) return "quantization";
  if (config["padding"] == Json("causal")) return "padding";
  if (differs_from(config["lora_rank"], 0)) return "lora_rank";
  if (class_name == "Dot" && config.get_bool("normalize", false) && !config["epsilon"].is_null()) return "epsilon";
  if (class_name == "CategoryEncoding" && (rank != 2 || config["output_mode"] == Json("one_hot"))) return "output_mode";
  if (is_channels_first(ConfigReader(config)) && !is_word_of(kTfjsChannelsFirst, class_name)) return "data_format";
  if (differs_from(config["groups"], 1)) return "groups";
  if (transposed && !config["output_padding"].is_null()) return "output_padding";
  if ((transposed || class_name == "DepthwiseConv2D" || class_name.starts_with("ConvLSTM")) &&
      differs_from(config["dilation_rate"], 1)) {
    return "dilation_rate";
  }
  if (class_name.find("3D") != std::string::npos && config["padding"] == Json("same")) {
    const Ints strides = config.get_ints("strides", 1), window = config.contains("kernel_size")
                                                                     ? config.get_ints("kernel_size")
                                                                     : config.get_ints("pool_size", 2);
    if (*std::max_element(strides.begin(), strides.end()) > *std::min_element(window.begin(), window.end()))
      return "strides";
  }
  if (class_name == "Bidirectional" && config["layer"]["class_name"] == Json("RNN")) return "layer";
  if (class_name == "ELU" && differs_from(config["alpha"], 1)) return "alpha";
  if (class_name == "ReLU" && differs_from(config["negative_slope"], 0)) return "negative_slope";
  if (class_name == "ReLU" && differs_from(config["threshold"], 0)) return "threshold";
  if (class_name == "Softmax" && config["axis"].size() < 2 && !is_last_axis(config["axis"], rank)) return "axis";
  // TF.js's CPU back end cycles through the statistics, whatever their axis.
  if (class_name == "BatchNormalization" && rank >= 0 && !is_last_axis(config["axis"], rank)) return "axis";
  const bool nearest_whole = class_name == "UpSampling2D" && config.get_string("interpolation", "nearest") == "nearest";
  if (config.get_bool("half_pixel_centers", false) && !nearest_whole) return "half_pixel_centers";
  if (!config["backward_layer"].is_null()) return "backward_layer";
  if (config.get_bool("states_in_cell_order", false) && config["cell"]["config"]["cells"].size() > 1 &&
      config.get_bool("return_state", false)) {
    return "return_state";
  }
  return {};
}

bool tfjs_has_initializer(const Json& initializer) {
  if (initializer.is_string()) {
    return is_word_of(
        "zeros ones glorot_normal glorot_uniform he_normal he_uniform identity orthogonal random_normal "
        "random_uniform truncated_normal variance_scaling",
        initializer.as_string());
  }
  return is_word_of(
             "Constant GlorotNormal GlorotUniform HeNormal HeUniform Identity LeCunNormal LeCunUniform Ones "
             "Orthogonal RandomNormal RandomUniform TruncatedNormal VarianceScaling Zeros",
             initializer.get_string("class_name")) &&
         initializer["config"]["distribution"] != Json("untruncated_normal");
}

}  // namespace

bool tfjs_has_activation(const Json& activation) {
  return activation.is_null() ||
         (activation.is_string() &&
          is_word_of("elu gelu hardsigmoid linear logsoftmax mish relu relu6 selu sigmoid softmax "
                     "softplus softsign swish tanh",
                     name_key(activation.as_string())));
}

bool tfjs_runs(const std::string& class_name) {
  return class_name != "Resizing" && class_name != "RandomWidth" && class_name.find("Cell") == std::string::npos;
}

bool tfjs_trains_the_same(const std::string& class_name, const Json& config) {
  // These classes keep no statistics, and have no rule of their own for ties.
  constexpr std::string_view kPlain =
      "Activation Add Average AveragePooling1D AveragePooling2D Concatenate Conv1D Conv2D Conv2DTranspose Conv3D "
      "Cropping2D Dense DepthwiseConv2D Dropout ELU Embedding Flatten GRU GlobalAveragePooling1D "
      "GlobalAveragePooling2D "
      "LSTM LeakyReLU MaxPooling1D MaxPooling2D Multiply Permute ReLU RepeatVector Reshape SeparableConv2D SimpleRNN "
      "UpSampling2D ZeroPadding2D";
  const auto is_set = [](const Json::Member& member) {
    const auto& [key, value] = member;
    if (key == "dropout" || key == "recurrent_dropout") return differs_from(value, 0);
    if (key == "stateful" || key == "frozen_cell") return value == Json(true);
    return !value.is_null() &&
           (key.ends_with("_regularizer") || key.ends_with("_constraint") || key == "seed" || key == "noise_shape");
  };
  return is_word_of(kPlain, class_name) && std::none_of(config.members().begin(), config.members().end(), is_set);
}

bool tfjs_gives_mask(const std::string& class_name, const Json& config, bool given_mask) {
  if (class_name == "Masking" || class_name == "Embedding")
    return class_name == "Masking" || config.get_bool("mask_zero", false);
  const Json& recurrence = class_name == "Bidirectional" ? config["layer"]["config"] : config;
  // Apart from Concatenate, TF.js's merging layers give a mask of the wrong shape.
  return given_mask && (recurrence.get_bool("return_sequences", false) ||
                        is_word_of("Activation AlphaDropout BatchNormalization Concatenate Dense Dropout "
                                   "GaussianDropout GaussianNoise LayerNormalization PReLU ReLU "
                                   "SpatialDropout1D TimeDistributed",
                                   class_name));
}

std::string tfjs_objection(const std::string& class_name, const Json& config, int input_rank) {
  if (class_name == "Op") return fmt::format("TF.js has no layer for this use of {}", config.get_string("function"));
  if (is_registered(class_name) || !is_word_of(kTfjsClasses, class_name)) return "TF.js has no such class";
  if (const std::string_view key = foreign_option(class_name, config, input_rank); !key.empty()) {
    return fmt::format("TF.js lacks {} {}", key,
                       config[key].is_object() ? config[key].get_string("class_name") : config[key].brief());
  }
  if ((class_name.ends_with("Normalization") && input_rank > 4) || (class_name == "Dot" && input_rank > 3) ||
      (class_name == "Flatten" && input_rank == 2)) {
    return fmt::format("TF.js lacks it for rank {}", input_rank);
  }
  std::string objection = inner_objection(config["layer"], input_rank - (class_name == "TimeDistributed" ? 1 : 0));
  if (objection.empty()) objection = inner_objection(config["cell"], -1);
  for (const Json& cell : config["cells"].items()) {
    if (objection.empty()) objection = inner_objection(cell, -1);
  }
  return objection;
}

bool drop_foreign_options(Json& config, bool with_constraints) {
  bool dropped = false;
  if (config.is_array()) {
    for (Json& item : config.mutable_items()) dropped |= drop_foreign_options(item, with_constraints);
  }
  if (!config.is_object()) return dropped;
  dropped = std::erase_if(config.mutable_members(), [&](const Json::Member& member) {
              const auto& [key, value] = member;
              if (value.is_null()) return false;
              return key == "activity_regularizer" ||
                     (key.ends_with("_regularizer") && value["class_name"] != Json("L1L2")) ||
                     (key.ends_with("_initializer") && !tfjs_has_initializer(value)) ||
                     (key.ends_with("_constraint") && with_constraints);
            }) > 0;
  for (Json::Member& member : config.mutable_members())
    dropped |= drop_foreign_options(member.second, with_constraints);
  return dropped;
}

}  // namespace weft::layer_impl

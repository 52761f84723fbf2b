// Options that several commands share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/io.h"

namespace weft::cli {

struct EngineOptions {
  std::optional<int> threads;
  std::string device;
  std::string precision;

  void apply() const;
};

struct ModelOptions {
  std::string url;
  /// Each is "Name: value".
  std::vector<std::string> headers;
  double timeout_seconds = io::HttpOptions{}.timeout_seconds;
  bool allow_outside_shards = false;
  /// A file whose weights replace the model's own.
  std::string weights;
  /// Of a SavedModel.
  std::string signature;

  io::LoadOptions load_options() const;
};

/// How a picture becomes a tensor.
struct PictureFlags {
  /// "WIDTHxHEIGHT".
  std::string resize;
  bool crop = false;
  /// A number, or a fraction such as "1/255".
  std::string scale;
  std::optional<float> offset;
  bool no_antialias = false;

  /// The height and width.
  std::optional<Shape> size() const;
  /// 1 if none is given.
  float scale_value() const;
  /// Throws if `resize` or `scale` is malformed.
  void check() const;
};

/// How a CSV file becomes a tensor.
struct TableFlags {
  std::vector<std::string> features;
  std::vector<std::string> ignored;
  /// Columns whose numbers are categories.
  std::vector<std::string> categorical;
  bool no_header = false;
  /// These two are found from the file if they are empty.
  std::string delimiter;
  std::string decimal_mark;
  std::optional<float> missing_value;
};

/// What a model is called with.
struct CallArguments {
  /// Each is "NAME=FILE" or "FILE".
  std::vector<std::string> inputs;
  /// Each is "NAME=SIZES" or "SIZES", for an input that is made up.
  std::vector<std::string> shapes;
  std::vector<std::string> outputs;
  PictureFlags picture;
  TableFlags table;
};

/// What replaces parts of a model's training config.
struct ObjectiveOptions {
  std::string optimizer;
  std::optional<float> learning_rate;
  std::vector<std::string> losses;
  bool from_logits = false;
  std::vector<std::string> metrics;
};

/// Nothing unless the whole text is a number.
std::optional<float> parse_float(std::string_view text);
/// Positive whole numbers between commas or x's, such as "1,224,224,3". Messages name `option`.
Shape parse_sizes(std::string_view text, std::string_view option);

}  // namespace weft::cli

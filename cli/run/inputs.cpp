#include "cli/run/inputs.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/console.h"
#include "cli/model/data_schema.h"
#include "cli/model/pictures.h"
#include "cli/table/feed.h"
#include "io/image/image_format.h"
#include "weft/image_io.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"
#include "weft/ops/shape.h"

namespace weft::cli {
namespace {

struct Assignment {
  TensorInfo input;
  std::string value;
};

std::string inputs_text(const Model& model) {
  std::vector<std::string> inputs;
  for (const TensorInfo& input : model.inputs()) inputs.push_back(fmt::format("{} ({})", input.name, type_text(input)));
  return inputs.empty() ? "no inputs" : join(inputs);
}

/// A path or a URL may hold an equals sign too.
bool has_name(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  std::error_code ignored;
  return equals != std::string::npos && equals < argument.find("://") && !std::filesystem::exists(argument, ignored);
}

Assignment parse_assignment(const Model& model, const std::string& argument, std::string_view option) {
  if (!has_name(argument)) {
    const std::vector<TensorInfo> inputs = model.inputs();
    if (inputs.size() == 1) return {inputs[0], argument};
    fail_usage("{} {} needs NAME= before it, because the model takes {}", option, argument, inputs_text(model));
  }
  const std::size_t equals = argument.find('=');
  const std::string name = argument.substr(0, equals);
  try {
    TensorInfo input = model.input_info(name);
    input.name = name;
    return {std::move(input), argument.substr(equals + 1)};
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

/// A table without a name feeds all inputs that get nothing else.
std::vector<Assignment> parse_inputs(const Model& model, const CallArguments& call) {
  std::vector<Assignment> given;
  const auto is_given = [&](const TensorInfo& input) {
    return std::any_of(given.begin(), given.end(), [&](const Assignment& x) { return x.input.name == input.name; });
  };
  std::string table;
  for (const std::string& argument : call.inputs) {
    if (table.empty() && is_table_file(argument) && !has_name(argument) && model.inputs().size() > 1) {
      table = argument;
      continue;
    }
    Assignment next = parse_assignment(model, argument, "--input");
    if (is_given(next.input)) fail_usage("input '{}' is given twice", next.input.name);
    given.push_back(std::move(next));
  }
  for (const TensorInfo& input : table.empty() ? std::vector<TensorInfo>() : model.inputs()) {
    if (!is_given(input)) given.push_back({input, table});
  }
  return given;
}

/// A picture whose scale is still to be chosen, which takes a call of the model with all its inputs.
struct UnscaledPicture {
  std::size_t index;
  PictureFeed feed;
  /// From 0 to 255, in a batch.
  Tensor pixels;
};

Tensor decode_tensor(const std::string& bytes, const std::string& file, const TensorInfo& input) {
  if (bytes.starts_with('\x93') || bytes.starts_with("PK")) return io::decode_npy(bytes, input.dtype, file);
  Json values;
  try {
    values = Json::parse(bytes, "as JSON");
  } catch (const Error& error) {
    fail_data("{}: this is not a .npy file, a JSON array, a .csv file, or a JPEG, PNG, BMP or GIF picture ({})", file,
              error.what());
  }
  return io::tensor_from_json(values, input.dtype, file);
}

/// The input's own shape, with a batch of one.
Shape default_shape(const TensorInfo& input) {
  Shape shape = input.shape.value_or(Shape{-1, -1});
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  if (shape.contains(-1)) {
    fail_usage("input '{0}' is {1}: give its sizes with --shape {0}=SIZE,SIZE,... or its values with --input",
               input.name, type_text(input));
  }
  return shape;
}

Tensor generate_input(const TensorInfo& input, const Shape& shape) {
  if (input.dtype == DType::String) fail_usage("input '{}' takes strings, so it needs --input", input.name);
  // Zero is the one integer that is a valid index, token and pixel alike.
  return is_floating(input.dtype) ? cast(random_uniform(shape, 0, 1, 1), input.dtype) : zeros(shape, input.dtype);
}

}  // namespace

TensorInfo given_input(const Model& model, const std::string& argument) {
  return parse_assignment(model, argument, "--input").input;
}

NamedTensors read_inputs(const Model& model, const CallArguments& call, TableUse* use) {
  call.picture.check();
  if (call.inputs.empty() && call.outputs.empty() && !model.inputs().empty()) {
    fail_usage("--input is missing: the model takes {}", inputs_text(model));
  }
  const DataSchema known = DataSchema::of(model);
  const std::vector<Assignment> given = parse_inputs(model, call);
  std::map<std::string, std::vector<TensorInfo>> fed_by_table;
  for (const auto& [input, file] : given) {
    if (is_table_file(file)) fed_by_table[file].push_back(input);
  }
  std::map<std::string, Tensor> from_tables;
  for (const auto& [file, inputs] : fed_by_table) {
    const TableInputs table = table_inputs(file, call.table, inputs, known);
    for (std::size_t i = 0; i < inputs.size(); ++i) from_tables[inputs[i].name] = table.tensors[i];
    if (use != nullptr) *use = {file, table.columns};
  }
  NamedTensors tensors;
  std::vector<UnscaledPicture> pictures;
  const auto read = [&](const TensorInfo& input, const std::string& file) {
    if (is_table_file(file)) return from_tables.at(input.name);
    if (file.ends_with(".npy") || file.ends_with(".json")) return io::load_tensor(file, input.dtype);
    // Any other file goes by its contents. It is read once, since it may be a pipe.
    const std::string bytes = io::read_bytes(file);
    if (!io::image_format(bytes)) return decode_tensor(bytes, file, input);
    // A model with a string input decodes the picture itself.
    if (input.dtype == DType::String) return tensor({bytes}, Ints::filled(input.shape ? input.shape->size() : 0, 1));
    const PictureFeed feed(input, known.pictures_for(call.picture), file + " is a picture");
    pictures.push_back({tensors.size(), feed, feed.unscaled(bytes, file)});
    return feed.arrange(pictures.back().pixels);
  };
  for (const auto& [input, file] : given) tensors.push_back({input.name, read(input, file)});
  for (auto& [index, feed, pixels] : pictures) {
    feed.choose_scale(model, tensors, index, call.outputs);
    tensors[index].value = feed.scaled(pixels);
  }
  return tensors;
}

std::vector<std::string> input_files(const CallArguments& call) {
  std::vector<std::string> files;
  for (const std::string& given : call.inputs)
    files.push_back(has_name(given) ? given.substr(given.find('=') + 1) : given);
  return files;
}

NamedTensors read_or_generate_inputs(const Model& model, const CallArguments& call) {
  if (!call.inputs.empty()) return read_inputs(model, call);
  std::vector<TensorInfo> inputs = model.inputs();
  for (const std::string& argument : call.shapes) {
    const Assignment given = parse_assignment(model, argument, "--shape");
    const auto input = std::find_if(inputs.begin(), inputs.end(), [&](const TensorInfo& candidate) {
      return candidate.name == given.input.name || candidate.name == given.input.name + ":0";
    });
    if (input == inputs.end()) fail_usage("--shape {}: the model takes {}", argument, inputs_text(model));
    input->shape = parse_sizes(given.value, "--shape");
  }
  NamedTensors tensors;
  for (const TensorInfo& input : inputs) tensors.push_back({input.name, generate_input(input, default_shape(input))});
  return tensors;
}

std::vector<std::string> output_names(const Model& model, const CallArguments& call) {
  if (!call.outputs.empty()) return call.outputs;
  std::vector<std::string> names;
  for (const TensorInfo& output : model.outputs()) names.push_back(output.name);
  return names;
}

}  // namespace weft::cli

// An encoding as Keras's preprocessing layers, so that whatever runs the saved model applies it.
#include <algorithm>
#include <set>

#include "cli/table/encoding.h"
#include "weft/layers/builtin.h"

namespace weft::cli {
namespace {

Json operand(int position) { return Json::object({{"tensor", position}}); }

class EncoderBuilder {
 public:
  EncoderBuilder(const Encoding& encoding, const std::vector<std::string>& taken)
      : encoding_(encoding), taken_(taken.begin(), taken.end()) {
    for (const EncodedInput& encoded : encoding.inputs) {
      if (!is_split(encoded)) taken_.insert(encoded.input.name);
    }
  }

  Encoder build() {
    SymbolicTensors outputs;
    for (const EncodedInput& encoded : encoding_.inputs) outputs.push_back(encode(encoded));
    names_.features = columns_of(binding_);
    names_.fills_missing = true;
    names_.is_scaled = encoding_.scales;
    return {LayersModel(inputs_, outputs), binding_, names_};
  }

 private:
  /// One tensor cannot hold both numbers and text, so each column then gets an input of its own.
  static bool is_split(const EncodedInput& encoded) {
    return is_floating(encoded.input.dtype) &&
           std::any_of(encoded.columns.begin(), encoded.columns.end(), std::mem_fn(&Column::is_text));
  }

  std::string fresh_name(const std::string& wanted) {
    std::string name = wanted;
    for (int copy = 1; !taken_.insert(name).second; ++copy) name = fmt::format("{}_{}", wanted, copy);
    return name;
  }

  Layer layer(const char* class_name, const std::string& name, Json config) {
    return Layer(class_name, config.set("name", fresh_name(name)));
  }

  SymbolicTensor op(const char* function, const std::string& name, const SymbolicTensors& inputs, Json::Array args) {
    return layer("Op", name, Json::object({{"function", function}}))(
        inputs, Json::object({{"args", Json::array(std::move(args))}}));
  }

  SymbolicTensor joined(const SymbolicTensors& parts, const char* name) {
    return parts.size() == 1 ? parts[0] : layers::concatenate(-1, fresh_name(name))(parts);
  }

  SymbolicTensor add_input(const TensorInfo& info, ColumnNames columns) {
    binding_.push_back({info, std::move(columns)});
    return inputs_.emplace_back(input({.shape = info.shape->drop_first(1), .dtype = info.dtype, .name = info.name}));
  }

  /// Missing and unseen categories have the position -1, which is zeros when it is one-hot.
  SymbolicTensor look_up(const SymbolicTensor& text, const Column& column, bool one_hot) {
    const std::string name = binding_.back().input.name;
    const SymbolicTensor found = layer("StringLookup", name + "_lookup",
                                       Json::object({{"vocabulary", Json::strings(column.categories)},
                                                     {"output_mode", one_hot ? "one_hot" : "int"}}))(text);
    if (!one_hot) return layers::rescaling(1, -1, fresh_name(name + "_position"))(found);
    const Json all = Json::object({{"start", nullptr}, {"stop", nullptr}, {"step", nullptr}});
    return op("get_item", name + "_known", {found}, {operand(0), Json::array({all, Json(all).set("start", 1)})});
  }

  /// The positions of the columns, in the order in which the model gets them.
  Ints value_order(const std::vector<Column>& columns) const {
    std::vector<std::pair<std::string, std::int64_t>> keys;
    for (const Column& column : columns) {
      keys.emplace_back(encoding_.sorts_columns ? column_key(column.name) : "", keys.size());
    }
    std::sort(keys.begin(), keys.end());
    Ints order;
    for (const auto& [key, position] : keys) order.push_back(position);
    return order;
  }

  /// `x` has a value for each of the columns.
  SymbolicTensors fill_and_scale(SymbolicTensor x, const std::vector<const Column*>& columns) {
    Json fills = Json::array(), means = Json::array(), variances = Json::array(), with_gaps = Json::array();
    for (const Column* column : columns) {
      const auto mean = static_cast<float>(column->moments.mean);
      // Normalization divides by at least 1e-7, and float32 must hold the variance.
      const auto variance = static_cast<float>(std::min(column->moments.variance(), 1e38));
      if (column->missing > 0) with_gaps.push_back(fills.size());
      fills.push_back(encoding_.missing_value.value_or(mean));
      means.push_back(mean);
      variances.push_back(variance > 0 ? variance : 1);
    }
    const SymbolicTensor missing = op("isnan", "is_missing", {x}, {operand(0)});
    x = op("where", "filled", {missing, x}, {operand(0), fills, operand(1)});
    if (encoding_.scales) {
      x = layer("Normalization", "scaled", Json::object({{"axis", -1}, {"mean", means}, {"variance", variances}}))(x);
    }
    if (!encoding_.marks_missing || with_gaps.size() == 0) return {x};
    const SymbolicTensor marks = op("cast", "missing_marks", {missing}, {operand(0), "float32"});
    return {x, op("take", "marks_of_gaps", {marks}, {operand(0), with_gaps, 1})};
  }

  SymbolicTensors encode_whole(const EncodedInput& encoded) {
    ColumnNames names;
    for (const Column& column : encoded.columns) names.push_back(column.name);
    const std::int64_t width = std::ssize(names);
    names_.categories.resize(names_.categories.size() + width);
    TensorInfo info = encoded.input;
    if (sample_width(info) < 0) info.shape = Shape{-1, width};
    SymbolicTensor x = add_input(info, std::move(names));
    if (!is_floating(info.dtype)) return {x};
    if (info.shape->rank() != 2) x = layers::reshape({width}, fresh_name("row"))(x);
    const Ints order = value_order(encoded.columns);
    if (!std::is_sorted(order.begin(), order.end())) x = op("take", "sorted", {x}, {operand(0), Json::ints(order), 1});
    std::vector<const Column*> columns;
    for (const std::int64_t i : order) columns.push_back(&encoded.columns[i]);
    return fill_and_scale(x, columns);
  }

  SymbolicTensors encode_each_column(const EncodedInput& encoded) {
    SymbolicTensors values, numbers, hot;
    for (const Column& column : encoded.columns) {
      const std::string name = input_name_for(column.name);
      const SymbolicTensor x = add_input({.name = fresh_name(name.empty() ? "column" : name),
                                          .shape = Shape{-1, 1},
                                          .dtype = column.is_text() ? DType::String : DType::Float32},
                                         {column.name});
      names_.categories.push_back(column.categories);
      values.push_back(column.is_text() ? look_up(x, column, encoded.one_hot) : x);
    }
    std::vector<const Column*> numeric;
    for (const std::int64_t i : value_order(encoded.columns)) {
      const bool is_hot = encoded.columns[i].is_text() && encoded.one_hot;
      (is_hot ? hot : numbers).push_back(values[i]);
      if (!is_hot) numeric.push_back(&encoded.columns[i]);
    }
    SymbolicTensors parts = numbers.empty() ? numbers : fill_and_scale(joined(numbers, "numbers"), numeric);
    parts.insert(parts.end(), hot.begin(), hot.end());
    return parts;
  }

  SymbolicTensor encode(const EncodedInput& encoded) {
    const SymbolicTensor x = joined(is_split(encoded) ? encode_each_column(encoded) : encode_whole(encoded), "encoded");
    const TensorInfo& wanted = encoded.input;
    if (!is_floating(wanted.dtype) || sample_width(wanted) < 0 || wanted.shape->rank() == 2) return x;
    return layers::reshape(wanted.shape->drop_first(1), fresh_name("sample"))(x);
  }

  const Encoding& encoding_;
  std::set<std::string> taken_;
  SymbolicTensors inputs_;
  ColumnBinding binding_;
  DataSchema names_;
};

}  // namespace

Encoder make_encoder(const Encoding& encoding, const std::vector<std::string>& taken) {
  return EncoderBuilder(encoding, taken).build();
}

}  // namespace weft::cli

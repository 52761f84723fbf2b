// Parsing the `tf.Example` records that many serving signatures take.
#include <map>

#include "core/rounding.h"
#include "graph_model/format/message.h"
#include "graph_model/ops/common.h"
#include "weft/ops/indexing.h"

namespace weft::tf {
namespace {

/// One feature of all records, laid end to end.
struct FeatureColumn {
  std::string key;
  DType dtype;
  std::vector<std::string> strings = {};
  std::vector<float> floats = {};
  std::vector<std::int64_t> integers = {};
  /// For each record, the count of its values, or -1 if it lacks the feature.
  Ints lengths = {};

  std::int64_t size() const { return std::ssize(strings) + std::ssize(floats) + std::ssize(integers); }
  Tensor values() const {
    return dtype == DType::String ? tensor(strings) : dtype == DType::Float32 ? tensor(floats) : tensor(integers);
  }

  void read(std::string_view feature) {
    enum : std::uint32_t { BytesList = 1, FloatList, Int64List };
    const std::int64_t before = size();
    const std::uint32_t kind = dtype == DType::String ? BytesList : dtype == DType::Float32 ? FloatList : Int64List;
    for (Message lists(feature); lists.next();) {
      if (lists.field() != kind) fail("feature '{}' does not hold {}", key, dtype);
      for (Message list = lists.message(); list.next();) read_values(list);
    }
    lengths.push_back(feature.empty() ? -1 : size() - before);
  }

  void read_values(const Message& list) {
    if (dtype == DType::String) {
      strings.push_back(list.text());
    } else if (dtype == DType::Float32) {
      for (const float value : list.floats()) floats.push_back(value);
    } else {
      for (const std::int64_t value : list.integers()) integers.push_back(value);
    }
  }
};

void read_example(std::string_view record, std::vector<FeatureColumn>& columns) {
  std::map<std::string, std::string_view> features;
  for (Message example(record); example.next();) {
    for (Message map = example.message(); map.next();) {
      const auto [key, feature] = map.map_entry();
      features[key] = feature;
    }
  }
  for (FeatureColumn& column : columns) column.read(features[column.key]);
}

/// A first size of -1 pads each record to the longest.
Tensor dense_feature(const FeatureColumn& column, Shape shape, const Tensor& fallback, const Shape& batch) {
  const bool padded = shape.rank() > 0 && shape[0] < 0;
  if (padded) {
    const std::int64_t row = std::max<std::int64_t>(shape.drop_first(1).elements(), 1);
    shape[0] = 0;
    for (const std::int64_t length : column.lengths) shape[0] = std::max(shape[0], ceil_div(length, row));
  }
  require_room(batch.append(shape).elements(), sizeof(std::int64_t));
  const std::int64_t width = shape.elements();
  Ints sources;
  std::int64_t next = 0;
  for (const std::int64_t length : column.lengths) {
    if (!padded && length < 0 && fallback.size() != width)
      fail("a record lacks feature '{}', which has no default", column.key);
    if (!padded && length >= 0 && length != width)
      fail("feature '{}' has {} values, and needs shape {}", column.key, length, shape);
    for (std::int64_t i = 0; i < width; ++i) sources.push_back(i < length ? next++ : column.size() + (padded ? 0 : i));
  }
  return gather(concat({column.values(), flatten(fallback)}), int_tensor(sources, batch.append(shape)));
}

/// The indices, and the dense shape.
std::pair<Tensor, Tensor> sparse_positions(const Ints& lengths, const Shape& batch) {
  Ints indices;
  std::int64_t longest = 0;
  for (std::int64_t record = 0; record < std::ssize(lengths); ++record) {
    longest = std::max(longest, lengths[record]);
    for (std::int64_t i = 0; i < lengths[record]; ++i) {
      if (batch.rank() > 0) indices.push_back(record);
      indices.push_back(i);
    }
  }
  const std::int64_t rank = batch.rank() + 1;
  return {int_tensor(indices, {std::ssize(indices) / rank, rank}), int_tensor(batch.append(longest))};
}

Values parse_example_op(OpCall& call) {
  const std::vector<std::int64_t>& ragged_types = call.list_attr("ragged_value_types").ints;
  const int ragged = static_cast<int>(ragged_types.size());
  const std::vector<std::int64_t>& sparse_types = call.list_attr("sparse_types").ints;
  const std::vector<PartialShape>& shapes = call.list_attr("dense_shapes").shapes;
  const int sparse = static_cast<int>(sparse_types.size()), dense = static_cast<int>(shapes.size());
  const Tensors fallbacks = call.tensors(std::max(call.count() - dense, 0));
  // The keys are scalars in the first form of the op, and vectors in the second.
  std::vector<FeatureColumn> columns;
  for (const Tensor& keys : call.tensors(2, dense)) {
    for (const std::string& key : keys.data<std::string>()) columns.push_back({key, DType::String});
  }
  if (columns.size() != sparse + dense + ragged ||
      (call.has_attr("num_sparse") && call.int_attr("num_sparse") != sparse)) {
    fail("it has {} keys for {} features", columns.size(), sparse + dense + ragged);
  }
  const auto dtype_of_feature = [](std::int64_t type) {
    return dtype_for(data_type_from_number(type)).value_or(DType::String);
  };
  for (int i = 0; i < ragged; ++i) columns[sparse + dense + i].dtype = dtype_of_feature(ragged_types[i]);
  for (int i = 0; i < sparse; ++i) columns[i].dtype = dtype_of_feature(sparse_types[i]);
  for (int i = 0; i < dense; ++i) columns[sparse + i].dtype = fallbacks[i].dtype();
  for (const std::string& record : call[0].data<std::string>()) read_example(record, columns);

  Values outputs(3 * sparse);
  for (int i = 0; i < sparse; ++i) {
    std::tie(outputs[i], outputs[2 * sparse + i]) = sparse_positions(columns[i].lengths, call[0].shape());
    outputs[sparse + i] = columns[i].values();
  }
  for (int i = 0; i < dense; ++i) {
    outputs.emplace_back(
        dense_feature(columns[sparse + i], shapes[i].value_or(Shape{}), fallbacks[i], call[0].shape()));
  }
  for (int i = 0; i < ragged; ++i) outputs.emplace_back(columns[sparse + dense + i].values());
  for (int i = 0; i < ragged; ++i) {
    Ints splits = 0;
    for (const std::int64_t length : columns[sparse + dense + i].lengths)
      splits.push_back(splits.back() + std::max<std::int64_t>(length, 0));
    outputs.emplace_back(int_tensor(splits));
  }
  return outputs;
}

}  // namespace

OpDefs example_ops() {
  static constexpr OpDef kOps[] = {
      {"ParseExample", parse_example_op},
      {"ParseExampleV2", parse_example_op},
  };
  return kOps;
}

}  // namespace weft::tf

// Writes TFLite models for tests.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/literal.h"
#include "weft/model.h"

namespace weft::test {

/// A scalar, or a FlatBuffers object with all that it refers to.
struct Flat {
  std::string bytes;
  /// Where in `bytes` a reference to the object points. 0 for a scalar.
  std::size_t start = 0;
};
/// By their positions in the schema.
using FlatFields = std::map<int, Flat>;

template <class T>
Flat flat(T value) {
  return {std::string(reinterpret_cast<const char*>(&value), sizeof value)};
}
Flat flat_vector(std::string_view bytes, std::size_t count);
template <class T>
Flat flat_list(const std::vector<T>& values) {
  return flat_vector({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}, values.size());
}
Flat flat_table(const FlatFields& fields);
Flat flat_tables(const std::vector<Flat>& tables);

/// "name=1 other=0.5 list=1,2" as a FlexBuffers map, with the names in order.
std::string flex_map(std::string_view entries);

class LiteModel {
 public:
  /// Tensors and nodes go to the last subgraph. Each of these three returns the tensor's number. `quantization` is like
  /// "0.5/3" for a scale and a zero point, or "0.5,2/0/3" for scales along axis 3. `more` overrides fields.
  int input(const std::string& name, DType dtype, const Shape& shape, std::string_view quantization = "");
  int variable(const std::string& name, DType dtype, const Shape& shape, std::string_view quantization = "",
               const FlatFields& more = {});
  int weight(const Tensor& value, std::string_view quantization = "", const FlatFields& more = {});
  /// `options` is the number of their table and then its fields in order, like "10 -1 3", where one with a point is a
  /// float and one with commas a list. For a custom op it is bytes, and the op may end in "@VERSION".
  void node(const std::string& op, const std::vector<int>& inputs, const std::vector<int>& outputs,
            std::string_view options = "");
  void end_subgraph(const std::vector<int>& outputs);
  void signature(const std::string& key, int subgraph, const std::map<std::string, int>& inputs,
                 const std::map<std::string, int>& outputs);

  std::string bytes() const;
  std::shared_ptr<Model> load() const;

 private:
  std::vector<Flat> codes_, subgraphs_, signatures_, tensors_, nodes_, buffers_ = {flat_table({})};
  std::vector<int> inputs_;
};

std::shared_ptr<Model> load_lite_bytes(std::string_view bytes);

struct LiteRow {
  std::string op;
  std::string options;
  /// As `literals` takes them.
  std::string inputs;
  std::string expected;
  /// For each input and then each output, where "_" stands for none.
  std::string quantization = {};
  /// If set, the model must throw this instead.
  std::string error = {};
};

/// The model of one node. Its first `fed` inputs are the model's, and the others are weights.
LiteModel model_of_row(const LiteRow& row, std::size_t fed);
/// Runs each row with its inputs as weights, and again with them fed.
void expect_lite_rows(std::span<const LiteRow> rows);

}  // namespace weft::test

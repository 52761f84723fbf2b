// The arguments of an "Op" layer, which stands for a function of TensorFlow or `keras.ops` in a functional model.
#pragma once

#include "layers/kinds/common.h"

namespace weft::layer_impl {

/// The step's arguments hold the positional ones under "args", and `{"tensor": i}` stands for input i. Any that the
/// step lacks is looked up in the layer's config. `names` has the alternatives of both libraries, as in "axis|axes".
class OpArguments {
 public:
  OpArguments(const LayerCall& call, const Json& config) : call_(call), config_(config) {}

  /// Null if it is absent.
  const Json& get(std::size_t position, std::string_view names) const;
  bool has(std::size_t position, std::string_view names) const { return !get(position, names).is_null(); }

  Tensor tensor(std::size_t position, std::string_view names) const;
  Tensor x() const { return tensor(0, "x|x1|inputs"); }
  Tensor y() const { return tensor(1, "y|x2|b"); }
  Tensors list(std::size_t position, std::string_view names) const;
  double number(std::size_t position, std::string_view names, double fallback) const;
  int integer(std::size_t position, std::string_view names, int fallback) const;
  bool flag(std::size_t position, std::string_view names) const { return number(position, names, 0) != 0; }
  /// Flattened, with -1 for null. Empty if it is absent.
  Ints ints(std::size_t position, std::string_view names) const { return to_ints(get(position, names)); }
  std::string text(std::size_t position, std::string_view names, std::string_view fallback) const;
  DType dtype(std::size_t position, DType fallback) const;

  Tensor to_tensor(const Json& value) const;
  Ints to_ints(const Json& value) const;

 private:
  const LayerCall& call_;
  const Json& config_;
};

/// Python's `x[key]`.
Tensor index_tensor(const OpArguments& arguments, const Tensor& x, const Json& key);

}  // namespace weft::layer_impl

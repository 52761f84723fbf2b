// The arguments of an "Op" layer, which stands for a function of TensorFlow or `keras.ops` in a functional model.
#pragma once

#include "layers/kinds/standard/common.h"

namespace weft::layer_impl {

/// Binds a call to the parameters of a function. The node's arguments hold the positional ones under "args", and
/// `{"tensor": i}` stands for input i. Any that the node lacks is looked up in the layer's config.
///
/// A signature lists the parameters between spaces. Each has the names that the two libraries give it, as in
/// "axis|dim", and is asked for by the first. "conjugate=false" is one that weft has only at that value. "**"
/// allows any further keywords.
class OpArguments {
 public:
  /// The JSON and the inputs must outlive this. A parameter that is bound counts as read.
  OpArguments(std::string_view signature, const ConfigReader& arguments, const ConfigReader& config,
              const Tensors& inputs);

  /// Whether the function is TensorFlow's, and not that of `keras.ops`.
  bool of_tensorflow() const { return of_tensorflow_; }
  /// See `may_be_differentiated`.
  bool differentiated = false;
  /// Null if it is absent.
  const Json& get(std::string_view name) const { return *parameter(name).value; }
  bool has(std::string_view name) const { return !get(name).is_null(); }
  /// Keras was given None, where that is not the default.
  bool is_none(std::string_view name) const { return parameter(name).none && !of_tensorflow_; }
  const Json::Array& positional() const { return positional_.items(); }

  const Json& keywords() const { return keywords_; }

  Tensor tensor(std::string_view name) const;
  /// The first two parameters.
  Tensor x() const { return tensor(parameters_.at(0).name); }
  Tensor y() const { return tensor(parameters_.at(1).name); }
  /// One of the two of an elementwise function.
  Tensor operand(std::size_t position) const;
  const Tensor& first_input() const { return inputs_.at(0); }
  Tensors list(std::string_view name) const;
  double number(std::string_view name, double fallback) const;
  int integer(std::string_view name, int fallback) const;
  bool flag(std::string_view name) const { return number(name, 0) != 0; }
  /// Flattened, with -1 for null. Empty if it is absent.
  Ints ints(std::string_view name) const { return to_ints(get(name)); }
  std::string text(std::string_view name, std::string_view fallback) const;
  /// The parameter "dtype".
  DType dtype(DType fallback) const;

  Tensor to_tensor(const Json& value) const;
  Ints to_ints(const Json& value) const;

 private:
  struct Bound {
    std::string_view name;
    const Json* value;
    bool none = false;
  };

  const Bound& parameter(std::string_view name) const;
  Tensor to_constant(const Json& value) const;

  const Json& positional_;
  const Json& keywords_;
  const Tensors& inputs_;
  bool of_tensorflow_;
  bool real_constants_;
  std::vector<Bound> parameters_;
};

/// Empty if there is no such function.
std::string_view op_signature(std::string_view function);

/// Python's `x[key]`.
Tensor index_tensor(const OpArguments& arguments, const Tensor& x, const Json& key);

}  // namespace weft::layer_impl

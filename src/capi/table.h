// The table of operations that `weft_call` runs, a row for each. A kernel is one of TF.js's, and a service is any
// other.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capi/handles.h"

namespace weft {
class Json;
}

namespace weft::capi {

class Call;

/// What a call returns: an optional object, and then tensors.
struct Results {
  Results() = default;
  Results(Tensor tensor) : tensors{std::move(tensor)}, is_list(false) {}
  Results(Tensors list) : tensors(std::move(list)) {}
  Results(ObjectPtr first, Tensors rest = {}) : object(std::move(first)), tensors(std::move(rest)) {}

  ObjectPtr object;
  Tensors tensors;
  bool is_list = true;
  /// If false, the tensors are narrowed to the types that TF.js has.
  bool keeps_types = false;
};

/// Bytes and JSON travel as scalar string tensors.
Tensor bytes_tensor(std::string bytes);
Tensor json_tensor(const Json& value);

struct Row {
  std::string_view name;
  /// Names, separated by spaces.
  std::string_view inputs;
  std::string_view attributes;
  Results (*run)(const Call& call);
};
using Rows = std::span<const Row>;

Rows math_kernels();
Rows shape_kernels();
Rows index_kernels();
Rows window_kernels();
Rows image_kernels();
Rows sparse_kernels();

Rows engine_services();
Rows scope_services();
Rows file_services();
Rows graph_services();
Rows layers_services();
Rows onnx_services();
Rows training_services();

struct Entry : Row {
  bool is_kernel;
  /// The inputs, and then the attributes.
  std::vector<std::string_view> parameters;
};

const std::vector<Entry>& table();

}  // namespace weft::capi

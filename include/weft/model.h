#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/compile.h"
#include "weft/io.h"
#include "weft/named_tensor.h"

namespace weft {

struct TensorInfo {
  /// The signature key if there is one, and else the node or layer.
  std::string name;
  /// -1 stands for any size. Absent if even the rank is unknown.
  std::optional<Shape> shape;
  DType dtype = DType::Float32;
};

struct OpCount {
  std::string name;
  std::int64_t count = 0;
};

struct ModelOverview {
  /// Such as "graph model" or "layers model".
  std::string kind;
  /// What made the file, if it says.
  std::string generated_by;
  /// The number of elements in all weights.
  std::int64_t parameters = 0;
  /// Ops, or classes of layer.
  std::vector<OpCount> ops;
  /// All that would stop a run: the names of the ops that weft lacks, and a message for each other cause.
  std::vector<std::string> unsupported;
};

/// What models of all formats have in common. Many threads may run one model at once.
class Model {
 public:
  virtual ~Model() = default;

  virtual std::vector<TensorInfo> inputs() const = 0;
  virtual std::vector<TensorInfo> outputs() const = 0;
  /// What `execute` takes under this name: an input, or any node of a graph model. Throws if there is no such name,
  /// and lists the inputs.
  virtual TensorInfo input_info(std::string_view name) const = 0;
  virtual ModelOverview overview() const = 0;

  /// Takes and gives tensors in the order of `inputs()` and `outputs()`.
  virtual Tensors predict(const Tensors& inputs) const = 0;
  /// A name is a signature key, a node or a layer. With no output names, this gives the model's own outputs.
  /// A wrong shape or type throws a message with the input's name, what it takes and what it got.
  virtual Tensors execute(const NamedTensors& inputs, const std::vector<std::string>& outputs = {}) const = 0;
  /// The kernels that `execute` runs for these arguments.
  virtual std::string describe_plan(const NamedTensors& inputs, const std::vector<std::string>& outputs = {},
                                    PlanFormat format = PlanFormat::Text) const = 0;

 protected:
  Model() = default;
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;
};

/// Loads a model of any format that weft reads, from a file, its folder or a URL.
std::shared_ptr<Model> load_model(std::string_view url, const io::LoadOptions& options = {});

/// Describes a model, even one that `load_model` refuses because of ops or layers that weft lacks.
ModelOverview inspect_model(std::string_view url, const io::LoadOptions& options = {});

}  // namespace weft

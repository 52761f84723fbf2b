// Writes graph models that official TF.js runs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/io.h"
#include "weft/model.h"

namespace weft {

class GraphModel;

/// Thrown by `to_graph_model` where fixing the free sizes of the inputs may help.
class FreeSizeError : public Error {
 public:
  using Error::Error;
};

/// Writes the ops that `function` records as TF.js's, with the present values of all variables. `io::save` stores the
/// result, and `GraphModel` runs it. Sizes of -1 in `inputs` stay free. Throws if TF.js cannot compute the same, and
/// says why. `function` is called several times, also on generated inputs, to check the graph against it.
io::ModelArtifacts to_graph_model(const std::function<Tensors(const Tensors&)>& function,
                                  const std::vector<TensorInfo>& inputs, const std::vector<std::string>& output_names);

/// The same for a model of any format. The shapes in `inputs` replace those that the model declares.
io::ModelArtifacts to_graph_model(const Model& model, const std::vector<TensorInfo>& inputs = {});

struct TfjsObjections {
  /// Ops that TF.js would have to be given with `registerOp`.
  std::vector<std::string> lacking;
  /// Uses of ops that TF.js is known to get wrong, such as "AvgPool with channels first".
  std::vector<std::string> wrong;
};

/// The ops that keep a graph model from running correctly on official TF.js without being rewritten.
TfjsObjections tfjs_objections(const GraphModel& model);

}  // namespace weft

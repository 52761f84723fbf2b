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
/// says why. `function` is called several times, also on made-up values with which the result is checked.
io::ModelArtifacts to_graph_model(const std::function<Tensors(const Tensors&)>& function,
                                  const std::vector<TensorInfo>& inputs, const std::vector<std::string>& output_names);

/// The same for a model of any format. The shapes of `inputs` take the place of those that it declares.
io::ModelArtifacts to_graph_model(const Model& model, const std::vector<TensorInfo>& inputs = {});

struct TfjsObjections {
  /// Ops that TF.js would have to be given with `registerOp`.
  std::vector<std::string> lacking;
  /// Uses of ops that it is known to get wrong, such as "AvgPool with channels first".
  std::vector<std::string> wrong;
};

/// What stands against running a graph model on official TF.js as it is.
TfjsObjections tfjs_objections(const GraphModel& model);

}  // namespace weft
